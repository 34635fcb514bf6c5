/* How the versions of clang and flang differ in their tables and their launches. */
#ifndef FERRY_COMPILERS_VERSIONS_H
#define FERRY_COMPILERS_VERSIONS_H

#include "devicertl/environment.h"
#include "support/basics.h"
#include <omptarget.h>

#define SUPPORTED_COMPILERS "Ferry runs programs from clang 19 to 22 and flang 22"

struct entry_table {
    const char *records;
    size_t count;
    size_t record_bytes;
};

enum entry_kind { ENTRY_OTHER, ENTRY_KERNEL, ENTRY_VARIABLE, ENTRY_FUNCTION, ENTRY_REQUIREMENTS };

struct entry {
    enum entry_kind kind;
    void *address;
    const char *name;
    size_t size;
    int64_t requirements;
};

/* Works out which layout a table of offload entries has. */
MUST_CHECK enum ferry_status versions_open_entries(const void *begin, const void *end,
                                                   struct entry_table *table);
struct entry versions_entry(const struct entry_table *table, size_t index);

/* How a kernel takes its parameters. */
enum calling_convention {
    CALL_ENVIRONMENT_FIRST, /* the launch environment, then the map list's parameters */
    CALL_ENVIRONMENT_LAST,  /* it takes the place of the last; a CPU kernel gets them as argv */
};

MUST_CHECK enum ferry_status versions_convention(const struct __tgt_kernel_arguments *arguments,
                                                 enum calling_convention *convention);

/* Where in `values` the first of the map list's parameters goes. */
static inline size_t versions_first_parameter(enum calling_convention convention)
{
    return convention == CALL_ENVIRONMENT_FIRST;
}

/* Completes a launch whose `count` arguments are in `values`, but for the launch environment.
 * `values` has room for twice as many, and one more. */
static inline void versions_bind(enum calling_convention convention, bool has_grid,
                                 uint64_t environment, uint64_t *values, size_t count,
                                 struct ferry_launch *launch)
{
    values[convention == CALL_ENVIRONMENT_FIRST || count == 0 ? 0 : count - 1] = environment;
    launch->arguments = values;
    launch->argument_count = (uint32_t)count;
    if (convention == CALL_ENVIRONMENT_LAST && !has_grid) {
        uint64_t *pointers = values + count;
        for (size_t i = 0; i < count; i++)
            pointers[i] = (uintptr_t)&values[i];
        pointers[count] = (uintptr_t)pointers;
        launch->arguments = &pointers[count];
        launch->argument_count = 1;
    }
}

/* The compiler's record of a GPU kernel. From clang 23 on it is shorter, and lacks the count. */
struct kernel_record {
    struct kernel_configuration configuration;
    int32_t reduction_records;
    void *pointers[2];
};

/* How many reduction records the compiler asked for, or 0. `bytes` is the size in the image. */
static inline uint32_t versions_reduction_records(const struct kernel_record *record, size_t bytes)
{
    return bytes == sizeof *record ? (uint32_t)MAX(record->reduction_records, 0) : 0;
}

/* The major version of the compiler that built the program or library in which `constant` lies. */
unsigned versions_compiler_of(const void *constant);

#endif
