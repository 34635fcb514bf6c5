/* A strided copy within host memory, for the core and for plugins whose memory the host can use. */
#ifndef FERRY_STRIDED_H
#define FERRY_STRIDED_H

#include <ferry/plugin.h>
#include <string.h>

static inline __attribute__((always_inline)) void
ferry_copy_rows(const struct ferry_strided_copy copy, size_t row_bytes)
{
    for (size_t plane = 0; plane < copy.count[1]; plane++) {
        char *to = (char *)copy.to + plane * copy.to_pitch[1];
        const char *from = (const char *)copy.from + plane * copy.from_pitch[1];
        for (size_t row = 0; row < copy.count[0]; row++)
            memcpy(to + row * copy.to_pitch[0], from + row * copy.from_pitch[0], row_bytes);
    }
}

static inline void ferry_copy_strided(const struct ferry_strided_copy *copy)
{
    /* A constant width turns each row of a column or face into a single move. */
    switch (copy->row_bytes) {
    case 4:
        ferry_copy_rows(*copy, 4);
        break;
    case 8:
        ferry_copy_rows(*copy, 8);
        break;
    case 16:
        ferry_copy_rows(*copy, 16);
        break;
    default:
        ferry_copy_rows(*copy, copy->row_bytes);
    }
}

#endif
