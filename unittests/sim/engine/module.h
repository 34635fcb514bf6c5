/* A GPU image, and its twin: the same code compiled for the host, with its memory accesses and
 * GPU instructions turned into calls to this library. */
#ifndef SIM_MODULE_H
#define SIM_MODULE_H

#include "memory.h"

#include <gelf.h>

/* twin/tables.py writes the next four records. */
struct sim_parameter {
    uint32_t size;
    uint32_t offset; /* with natural alignment */
};

struct sim_kernel {
    const char *name;
    void (*enter)(void *const *arguments);
    const struct sim_parameter *parameters;
    uint32_t parameter_count;
    uint32_t max_threads; /* 0 if the source sets no bound */
    uint32_t lds_id;
};

struct sim_variable {
    const char *name;
    void *address;
    size_t size;
};

struct sim_twin {
    const struct sim_kernel *kernels;
    size_t kernel_count;
    const struct sim_variable *variables;
    size_t variable_count;
    void (*const *functions)(void); /* those whose address is taken */
    size_t function_count;
    size_t shared_bytes;
    bool calls_malloc; /* the one that the driver supplies */
};

struct sim_module {
    const struct sim_twin *twin;
    char *image; /* a copy, with a NUL after it */
    size_t image_size;
    Elf *elf; /* NULL for PTX */
    void *library;
    int library_file;
    uint32_t running_kernels; /* or queued */
};

/* Loads a fresh copy of the image's twin. NULL if no twin was built from exactly these bytes.
 * `size` is SIZE_MAX if it is not known. */
struct sim_module *sim_module_load(const void *image, size_t size, struct sim_device *device);
void sim_module_unload(struct sim_module *module);

const struct sim_kernel *sim_module_kernel(const struct sim_module *module, const char *name);
/* Finds only variables that the real image names too. */
const struct sim_variable *sim_module_variable(const struct sim_module *module, const char *name);

/* These look in the real image. */
Elf_Data *sim_module_section(const struct sim_module *module, const char *name);
/* The symbol's index in the table that the driver searches, or 0. */
size_t sim_module_symbol(const struct sim_module *module, const char *name, GElf_Sym *symbol);

#endif
