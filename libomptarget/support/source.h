/* The names and source locations that the compiler passes when given -g. */
#ifndef FERRY_SUPPORT_SOURCE_H
#define FERRY_SUPPORT_SOURCE_H

#include <omptarget.h>

/* Returned by value, so that a call can stand in an argument list. */
struct source_text {
    char text[512];
};

/* A field of ";file;function;line;column;;". Empty if unknown or `fields` is NULL. */
struct source_text source_field(const char *fields, int index);

/* "file:line", or empty if unknown. `ident` may be NULL. */
struct source_text source_location(const struct __tgt_ident *ident);

/* A map entry's expression, such as "a[0:n]", or a global's symbol. Empty if unknown or NULL. */
struct source_text source_variable(const char *name);

/* "function, line N" from a kernel's symbol, which has them even without -g; else the symbol. */
struct source_text source_kernel(const char *symbol);

struct region_origin {
    const struct __tgt_ident *ident;
    const char *kernel;
};

/* "file:line" if that is known, else what the kernel's symbol says. */
struct source_text source_region(const struct region_origin *origin);

/* `record` if it lies in the program or in a library that is still loaded, else NULL. */
const void *source_if_loaded(const void *record);

#endif
