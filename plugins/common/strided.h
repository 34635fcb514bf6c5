/* Breaks a strided copy into the largest pieces that a driver accepts. */
#ifndef FERRY_PLUGINS_COMMON_STRIDED_H
#define FERRY_PLUGINS_COMMON_STRIDED_H

#include "common/support.h"

struct strided_engine {
    /* Answers FERRY_UNSUPPORTED, with no message, for a shape it cannot take. It sees at least two
     * rows, and each plane pitch is a whole number of row pitches. */
    enum ferry_status (*copy_box)(void *context, const struct ferry_strided_copy *box);
    enum ferry_status (*copy_row)(void *context, const struct ferry_copy *row);
    void *context;
};

/* The part of `copy` at `index` along its outermost dimension, `outer`. */
struct ferry_strided_copy strided_slice(const struct ferry_strided_copy *copy, int outer,
                                        size_t index);

enum ferry_status strided_submit(const struct strided_engine *engine,
                                 const struct ferry_strided_copy *copy);

#endif
