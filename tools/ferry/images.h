/* What the compiler embedded in a program for the offload runtime. */
#ifndef FERRY_TOOLS_IMAGES_H
#define FERRY_TOOLS_IMAGES_H

#include "common/program.h"

/* Points into the program's file. */
struct image {
    const char *triple;       /* empty if the compiler did not say */
    const char *architecture; /* likewise */
    const void *bytes;
    size_t size;
};

/* An array of struct image, or NULL if the section that holds them is damaged. */
GArray *images_read(const struct program *program, GError **error);

/* The __tgt_requires_flags of all its source files together. */
int64_t images_requirements(const struct program *program);

#endif
