/* What the fuzz targets share. Each reports a broken promise by a failed assertion. */
#ifndef FERRY_UNITTESTS_FUZZ_FUZZ_H
#define FERRY_UNITTESTS_FUZZ_FUZZ_H

#include <assert.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A copy with a NUL after it, for the caller to free. */
static inline char *copy_as_text(const uint8_t *data, size_t size)
{
    char *text = calloc(size + 1, 1);
    assert(text);
    return memcpy(text, data, size);
}

#endif
