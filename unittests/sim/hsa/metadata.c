/* Reads the MessagePack note of a code object. This shares nothing with the plugin's reader, so
 * that each checks the other. */
#include "standin.h"

#include <msgpack.h>

enum { NT_AMDGPU_METADATA = 32 };

static msgpack_object member(msgpack_object map, const char *key)
{
    for (uint32_t i = 0; map.type == MSGPACK_OBJECT_MAP && i < map.via.map.size; i++) {
        msgpack_object_str name = map.via.map.ptr[i].key.via.str;
        if (name.size == strlen(key) && memcmp(name.ptr, key, name.size) == 0)
            return map.via.map.ptr[i].val;
    }
    return (msgpack_object){.type = MSGPACK_OBJECT_NIL, .via.array = {0, NULL}};
}

static uint32_t number(msgpack_object map, const char *key)
{
    msgpack_object value = member(map, key);
    return value.type == MSGPACK_OBJECT_BOOLEAN ? value.via.boolean : (uint32_t)value.via.u64;
}

static void text(msgpack_object map, const char *key, char *buffer, size_t size)
{
    msgpack_object_str value = member(map, key).via.str;
    snprintf(buffer, size, "%.*s", (int)value.size, value.ptr ?: "");
}

static void kernel_read(struct executable *executable, msgpack_object kernel)
{
    char name[4096];
    text(kernel, ".symbol", name, sizeof name);
    struct symbol *symbol = symbol_create(executable, name);
    text(kernel, ".name", name, sizeof name);
    symbol->kernel = sim_module_kernel(executable->module, name);
    if (!symbol->kernel)
        sim_violation("the twin lacks kernel %s", name);
    symbol->kernarg_bytes = number(kernel, ".kernarg_segment_size");
    symbol->kernarg_alignment = number(kernel, ".kernarg_segment_align");
    symbol->group_bytes = number(kernel, ".group_segment_fixed_size");
    symbol->private_bytes = number(kernel, ".private_segment_fixed_size");
    symbol->max_threads = number(kernel, ".max_flat_workgroup_size");
    symbol->wave_size = number(kernel, ".wavefront_size");
    symbol->uses_dynamic_stack = number(kernel, ".uses_dynamic_stack");

    msgpack_object_array arguments = member(kernel, ".args").via.array;
    symbol->argument_count = arguments.size;
    symbol->arguments = sim_allocate(arguments.size * sizeof *symbol->arguments);
    for (uint32_t i = 0; i < arguments.size; i++) {
        struct kernel_argument *argument = &symbol->arguments[i];
        text(arguments.ptr[i], ".value_kind", argument->kind, sizeof argument->kind);
        argument->offset = number(arguments.ptr[i], ".offset");
        argument->size = number(arguments.ptr[i], ".size");
    }
}

bool metadata_read(struct executable *executable)
{
    Elf_Data *notes = sim_module_section(executable->module, ".note");
    GElf_Nhdr note = {0};
    size_t next = 0, name_at, data_at = 0;
    while (note.n_type != NT_AMDGPU_METADATA) {
        next = notes ? gelf_getnote(notes, next, &note, &name_at, &data_at) : 0;
        if (next == 0)
            return false;
    }

    msgpack_unpacked root;
    msgpack_unpacked_init(&root);
    bool read = msgpack_unpack_next(&root, (char *)notes->d_buf + data_at, note.n_descsz, NULL) ==
                MSGPACK_UNPACK_SUCCESS;
    if (read) {
        text(root.data, "amdhsa.target", executable->target, sizeof executable->target);
        msgpack_object_array kernels = member(root.data, "amdhsa.kernels").via.array;
        for (uint32_t i = 0; i < kernels.size; i++)
            kernel_read(executable, kernels.ptr[i]);
    }
    msgpack_unpacked_destroy(&root);
    return read;
}
