/* Reads device images in ELF form. Drivers take an image with no size, or trust its offsets, so
 * nothing reaches one until it has been checked here. */
#ifndef FERRY_PLUGINS_COMMON_ELF_IMAGE_H
#define FERRY_PLUGINS_COMMON_ELF_IMAGE_H

#include "common/support.h"

#include <gelf.h>

struct elf_image {
    Elf *elf;
    GElf_Ehdr header;
};

/* True if the bytes start like an ELF file for this processor family. */
bool elf_image_is_for(const void *bytes, size_t size, uint16_t machine);

/* Fails unless every table, section and segment lies within the bytes, which must outlive it. */
enum ferry_status elf_image_open(const void *bytes, size_t size, struct elf_image *image);
void elf_image_close(struct elf_image *image);

/* The contents of the first section with this name, or NULL. */
Elf_Data *elf_image_section(const struct elf_image *image, const char *name);

typedef enum ferry_status symbol_visitor(void *context, const char *name, size_t length);

/* Visits each name in the symbol table, until a visit fails. */
enum ferry_status elf_image_visit_symbols(const struct elf_image *image, symbol_visitor *visit,
                                          void *context);

#endif
