/* Reads a user's program or library without running it. */
#ifndef FERRY_TOOLS_PROGRAM_H
#define FERRY_TOOLS_PROGRAM_H

#include <gelf.h>
#include <glib.h>

struct program {
    char *folder;
    GMappedFile *file;
    Elf *elf;
    const char *offload_library; /* the libomptarget that it asks for, or NULL */
    const char *asan_library;    /* the same for AddressSanitizer */
    const char *search_path;     /* its DT_RUNPATH or DT_RPATH, or NULL */
    gboolean is_linked;          /* dynamically, so it is not an object file */
    gboolean has_rpath;          /* a DT_RPATH that no DT_RUNPATH overrides */
};

/* The file that a shell would run for `name`, or else `name` itself. The caller frees it. */
char *program_find(const char *name);

/* Fails if the file is missing or is not ELF. */
gboolean program_open(const char *path, struct program *program, GError **error);
void program_close(struct program *program);

/* NULL if there is no such section, or it has no bytes. */
const Elf_Data *program_section(const struct program *program, const char *name);

/* The first folder on the program's own search path that holds the library, or NULL. The caller
 * frees it. */
char *program_folder_with(const struct program *program, const char *library);

/* Whether Ferry has a library by the name in `offload_library`. */
gboolean program_library_is_provided(const struct program *program);

#endif
