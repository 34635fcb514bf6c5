/* Reads cubins and PTX text without the driver's help. */
#ifndef FERRY_PLUGINS_CUDA_IMAGE_FORMAT_H
#define FERRY_PLUGINS_CUDA_IMAGE_FORMAT_H

#include "common/elf_image.h"

/* Ranks an image for a GPU of compute capability `sm`, where 90 means 9.0. */
enum ferry_status image_format_match(const void *bytes, size_t size, uint32_t sm,
                                     struct ferry_image_match *match);

/* Checks the image, and visits at least every variable it defines and function it imports. PTX
 * must be followed by a NUL. */
enum ferry_status image_format_visit_symbols(const void *bytes, size_t size, symbol_visitor *visit,
                                             void *context);

#endif
