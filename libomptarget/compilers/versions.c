#include "compilers/versions.h"

#include "support/diagnostics.h"
#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

/* The wrappers link every program to the library by this compiler's name for it, and those of other
 * compilers by their own name as well. */
enum { USUAL_COMPILER = 22 };

/* Clang 19's record. Later compilers use struct __tgt_offload_entry. */
struct short_entry {
    void *address;
    const char *name;
    uint64_t size;
    uint32_t flags;
    int32_t data;
};

enum { ENTRY_VERSION = 1, ENTRY_KIND_OPENMP = 1, KERNEL_FLAG_CUDA_STYLE = 0x2 };

static struct __tgt_offload_entry read_long_entry(const char *records, size_t index)
{
    struct __tgt_offload_entry entry;
    memcpy(&entry, records + index * sizeof entry, sizeof entry);
    return entry;
}

/* A zero first word proves nothing by itself: clang 19's `requires` record has a null address. */
static bool has_long_entries(const char *records, size_t bytes)
{
    if (bytes % sizeof(struct __tgt_offload_entry) != 0)
        return false;
    for (size_t i = 0; i < bytes / sizeof(struct __tgt_offload_entry); i++) {
        struct __tgt_offload_entry entry = read_long_entry(records, i);
        if (entry.Reserved != 0 || entry.Version != ENTRY_VERSION)
            return false;
    }
    return true;
}

static bool has_short_entries(const char *records, size_t bytes)
{
    if (bytes % sizeof(struct short_entry) != 0)
        return false;
    for (size_t offset = 0; offset < bytes; offset += sizeof(struct short_entry)) {
        struct short_entry entry;
        memcpy(&entry, records + offset, sizeof entry);
        if (!entry.address && entry.flags != OMP_REGISTER_REQUIRES)
            return false;
    }
    return true;
}

enum ferry_status versions_open_entries(const void *begin, const void *end,
                                        struct entry_table *table)
{
    if ((uintptr_t)end < (uintptr_t)begin || (!begin && end))
        return fail(FERRY_INVALID, "its table of offload entries has impossible bounds");
    size_t bytes = (uintptr_t)end - (uintptr_t)begin;
    size_t record_bytes = sizeof(struct __tgt_offload_entry);
    if (!has_long_entries(begin, bytes)) {
        record_bytes = sizeof(struct short_entry);
        if (!has_short_entries(begin, bytes))
            return fail(
                FERRY_INVALID,
                "its %zu bytes of offload entries are in an unknown layout; " SUPPORTED_COMPILERS,
                bytes);
    }
    *table = (struct entry_table){begin, bytes / record_bytes, record_bytes};
    return FERRY_OK;
}

struct entry versions_entry(const struct entry_table *table, size_t index)
{
    struct short_entry record;
    if (table->record_bytes == sizeof record) {
        memcpy(&record, table->records + index * sizeof record, sizeof record);
    } else {
        struct __tgt_offload_entry entry = read_long_entry(table->records, index);
        if (entry.Kind != ENTRY_KIND_OPENMP)
            return (struct entry){.kind = ENTRY_OTHER};
        record = (struct short_entry){entry.Address, entry.SymbolName, entry.Size, entry.Flags,
                                      (int32_t)entry.Data};
    }

    enum entry_kind kind = record.size > 0 ? ENTRY_VARIABLE : ENTRY_KERNEL;
    if (record.flags & OMP_REGISTER_REQUIRES)
        kind = ENTRY_REQUIREMENTS;
    else if (!record.address || !record.name || (record.flags & OMP_DECLARE_TARGET_VTABLE))
        kind = ENTRY_OTHER;
    else if (record.flags & OMP_DECLARE_TARGET_INDIRECT)
        kind = ENTRY_FUNCTION;
    return (struct entry){kind, record.address, record.name, record.size, record.data};
}

enum ferry_status versions_convention(const struct __tgt_kernel_arguments *arguments,
                                      enum calling_convention *convention)
{
    if (unlikely(arguments->Version != 3 && arguments->Version != 5))
        return fail(FERRY_UNSUPPORTED,
                    "its kernel arguments have version %u, not 3 or 5; " SUPPORTED_COMPILERS,
                    arguments->Version);
    if (unlikely(arguments->Flags & KERNEL_FLAG_CUDA_STYLE))
        return fail(FERRY_UNSUPPORTED,
                    "it is a CUDA-style launch (-foffload-via-llvm), not OpenMP");
    *convention = arguments->Version == 5 ? CALL_ENVIRONMENT_LAST : CALL_ENVIRONMENT_FIRST;
    return FERRY_OK;
}

/* The loader may or may not have added the load address to the dynamic section's pointers. */
static const char *dynamic_strings(const struct link_map *object)
{
    for (const ElfW(Dyn) *entry = object->l_ld; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_STRTAB)
            return (const char *)entry->d_un.d_ptr +
                   (entry->d_un.d_ptr < object->l_addr ? object->l_addr : 0);
    return NULL;
}

unsigned versions_compiler_of(const void *constant)
{
    static const char library[] = "libomptarget.so.";
    struct dl_find_object found;
    unsigned version = USUAL_COMPILER;
    if (_dl_find_object((void *)constant, &found) != 0)
        return version;
    const struct link_map *object = found.dlfo_link_map;
    const char *strings = dynamic_strings(object);
    for (const ElfW(Dyn) *entry = object->l_ld; version == USUAL_COMPILER && entry->d_tag; entry++)
        if (entry->d_tag == DT_NEEDED &&
            strncmp(strings + entry->d_un.d_val, library, strlen(library)) == 0)
            version = (unsigned)strtoul(strings + entry->d_un.d_val + strlen(library), NULL, 10);
    return version;
}
