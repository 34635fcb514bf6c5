/* Code object readers, executables and their symbols. An executable holds one code object. */
#include "standin.h"

#include <stdlib.h>

enum { ABI_VERSION_TO_CODE_OBJECT = 2 };

/* It does not copy the bytes. */
struct reader {
    const char *bytes;
    size_t size;
    unsigned executables;
};

hsa_status_t hsa_code_object_reader_create_from_memory(const void *code_object, size_t size,
                                                       hsa_code_object_reader_t *code_object_reader)
{
    RUNTIME_CALL();
    if (!code_object || size == 0)
        return REFUSE(INVALID_ARGUMENT, "there are no bytes");
    struct reader *reader = sim_object_create("reader", sizeof *reader);
    *reader = (struct reader){code_object, size, 0};
    *code_object_reader = (hsa_code_object_reader_t)HANDLE(reader);
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_code_object_reader_destroy(hsa_code_object_reader_t code_object_reader)
{
    RUNTIME_CALL();
    struct reader *reader = OBJECT("reader", code_object_reader);
    if (reader->executables > 0)
        sim_violation("a code object reader must outlive its executable");
    sim_object_destroy(reader);
    return HSA_STATUS_SUCCESS;
}

hsa_status_t
hsa_executable_create_alt(hsa_profile_t profile,
                          hsa_default_float_rounding_mode_t default_float_rounding_mode,
                          const char *options, hsa_executable_t *executable)
{
    RUNTIME_CALL();
    (void)options;
    if (profile > HSA_PROFILE_FULL ||
        default_float_rounding_mode > HSA_DEFAULT_FLOAT_ROUNDING_MODE_NEAR)
        return REFUSE(INVALID_ARGUMENT, "an unknown profile or rounding mode");
    *executable =
        (hsa_executable_t)HANDLE(sim_object_create("executable", sizeof(struct executable)));
    return HSA_STATUS_SUCCESS;
}

struct symbol *symbol_create(struct executable *executable, const char *name)
{
    struct symbol *symbol = sim_object_create("symbol", sizeof *symbol);
    *symbol = (struct symbol){
        .executable = executable, .name = strdup(name), .next = executable->symbols};
    return executable->symbols = symbol;
}

static void executable_clear(struct executable *executable)
{
    for (struct symbol *symbol = executable->symbols, *next; symbol; symbol = next) {
        next = symbol->next;
        free(symbol->name);
        free(symbol->arguments);
        sim_object_destroy(symbol);
    }
    struct sim_module *module = executable->module;
    struct reader *reader = executable->reader;
    if (reader && memcmp(reader->bytes, module->image, module->image_size) != 0)
        sim_violation("a code object's bytes must outlive its reader");
    if (reader)
        reader->executables--;
    *executable = (struct executable){0};
    if (module)
        sim_module_unload(module);
}

/* The processor must be the same, and each feature that the code object fixes must match. */
static bool isa_runs(const char *isa, const char *target)
{
    char features[sizeof((struct executable *)0)->target];
    char *rest = memcpy(features, target, sizeof features);
    const char *processor = strsep(&rest, ":");
    bool runs =
        strcspn(isa, ":") == strlen(processor) && strncmp(isa, processor, strlen(processor)) == 0;
    while (rest && runs)
        runs = strstr(isa, strsep(&rest, ":"));
    return runs;
}

static hsa_status_t executable_load(struct executable *executable, struct reader *reader)
{
    uint64_t newest = sim_setting("FERRY_SIM_CODE_OBJECT_VERSION", 6);
    if (reader->size < EI_NIDENT || memcmp(reader->bytes, ELFMAG, SELFMAG) != 0 ||
        (uint8_t)reader->bytes[EI_ABIVERSION] + (uint64_t)ABI_VERSION_TO_CODE_OBJECT > newest)
        return REFUSE(INVALID_CODE_OBJECT, "no code object of a version that this runtime knows");
    executable->module = sim_module_load(reader->bytes, reader->size, executable->agent->device);
    if (!executable->module || !metadata_read(executable))
        return REFUSE(
            INVALID_CODE_OBJECT,
            "the image has no twin: it is damaged, or unittests/sim/run did not build it");
    if (!isa_runs(executable->agent->isa, executable->target))
        return REFUSE(INCOMPATIBLE_ARGUMENTS, "code for %s cannot run on %s", executable->target,
                      executable->agent->isa);

    /* LLVM's host library destroys the reader at once, which ROCR happens to allow. */
    if (!sim_setting("FERRY_SIM_SHORT_LIVED_READERS", 0)) {
        executable->reader = reader;
        reader->executables++;
    }
    const struct sim_twin *twin = executable->module->twin;
    for (size_t i = 0; i < twin->variable_count; i++)
        if (sim_module_variable(executable->module, twin->variables[i].name))
            symbol_create(executable, twin->variables[i].name)->variable = &twin->variables[i];
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_executable_load_agent_code_object(hsa_executable_t executable, hsa_agent_t agent,
                                                   hsa_code_object_reader_t code_object_reader,
                                                   const char *options,
                                                   hsa_loaded_code_object_t *loaded_code_object)
{
    RUNTIME_CALL();
    (void)options;
    struct executable *self = OBJECT("executable", executable);
    if (self->frozen)
        return REFUSE(FROZEN_EXECUTABLE, "the executable is frozen");
    if (self->module || !agent_of(agent)->device)
        return REFUSE(INCOMPATIBLE_ARGUMENTS, "a second code object, or one for the CPU");
    self->agent = agent_of(agent);
    hsa_status_t result = executable_load(self, OBJECT("reader", code_object_reader));
    if (result != HSA_STATUS_SUCCESS)
        executable_clear(self);
    else if (loaded_code_object)
        loaded_code_object->handle = executable.handle;
    return result;
}

hsa_status_t hsa_executable_freeze(hsa_executable_t executable, const char *options)
{
    RUNTIME_CALL();
    (void)options;
    struct executable *self = OBJECT("executable", executable);
    if (self->frozen)
        return REFUSE(FROZEN_EXECUTABLE, "the executable is already frozen");
    self->frozen = true;
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_executable_validate(hsa_executable_t executable, uint32_t *result)
{
    RUNTIME_CALL();
    *result = !((struct executable *)OBJECT("executable", executable))->module;
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_executable_destroy(hsa_executable_t executable)
{
    RUNTIME_CALL();
    struct executable *self = OBJECT("executable", executable);
    executable_clear(self);
    sim_object_destroy(self);
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_executable_get_symbol_by_name(hsa_executable_t executable, const char *symbol_name,
                                               const hsa_agent_t *agent,
                                               hsa_executable_symbol_t *symbol)
{
    RUNTIME_CALL();
    const struct executable *self = OBJECT("executable", executable);
    const struct symbol *found = agent && agent_of(*agent) == self->agent ? self->symbols : NULL;
    while (found && strcmp(found->name, symbol_name) != 0)
        found = found->next;
    if (!found)
        return HSA_STATUS_ERROR_INVALID_SYMBOL_NAME;
    *symbol = (hsa_executable_symbol_t)HANDLE(found);
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_executable_symbol_get_info(hsa_executable_symbol_t executable_symbol,
                                            hsa_executable_symbol_info_t attribute, void *value)
{
    RUNTIME_CALL();
    const struct symbol *symbol = OBJECT("symbol", executable_symbol);
    const struct sim_variable *variable = symbol->variable;
    /* Addresses are zero until the executable is frozen. */
    bool frozen = symbol->executable->frozen;
#define INFO(name) HSA_EXECUTABLE_SYMBOL_INFO_##name
    switch ((int)attribute) {
        ANSWER(INFO(TYPE), uint32_t, variable ? HSA_SYMBOL_KIND_VARIABLE : HSA_SYMBOL_KIND_KERNEL);
        ANSWER(INFO(VARIABLE_ADDRESS), void *, variable &&frozen ? variable->address : NULL);
        ANSWER(INFO(VARIABLE_SIZE), uint32_t, variable ? (uint32_t)variable->size : 0);
        ANSWER(INFO(KERNEL_OBJECT), const void *, !variable && frozen ? symbol : NULL);
        ANSWER(INFO(KERNEL_KERNARG_SEGMENT_SIZE), uint32_t, symbol->kernarg_bytes);
        ANSWER(INFO(KERNEL_KERNARG_SEGMENT_ALIGNMENT), uint32_t, symbol->kernarg_alignment);
        ANSWER(INFO(KERNEL_GROUP_SEGMENT_SIZE), uint32_t, symbol->group_bytes);
        ANSWER(INFO(KERNEL_PRIVATE_SEGMENT_SIZE), uint32_t, symbol->private_bytes);
        ANSWER(INFO(KERNEL_DYNAMIC_CALLSTACK), bool, symbol->uses_dynamic_stack);
    default:
        return HSA_STATUS_ERROR_INVALID_ARGUMENT;
    }
}

/* LLVM's host library will not start without these deprecated functions, but never calls them. */
static hsa_status_t deprecated(void)
{
    sim_violation("the deprecated ways of loading code are not simulated");
}

SIM_EXPORT_AS(hsa_code_object_deserialize, deprecated);
SIM_EXPORT_AS(hsa_code_object_destroy, deprecated);
SIM_EXPORT_AS(hsa_executable_create, deprecated);
SIM_EXPORT_AS(hsa_executable_iterate_symbols, deprecated);
SIM_EXPORT_AS(hsa_executable_load_code_object, deprecated);
