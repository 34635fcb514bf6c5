/* How the versions of clang and flang differ in their tables and their launches. */
#ifndef FERRY_COMPILERS_VERSIONS_H
#define FERRY_COMPILERS_VERSIONS_H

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

/* The major version of the compiler that built the program or library in which `constant` lies. */
unsigned versions_compiler_of(const void *constant);

#endif
