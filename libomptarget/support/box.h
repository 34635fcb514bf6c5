/* A copy of a rectangular section with any number of dimensions. */
#ifndef FERRY_SUPPORT_BOX_H
#define FERRY_SUPPORT_BOX_H

#include "support/basics.h"

/* Only dimensions that repeat are kept, and no address space has room for more of those. */
enum { BOX_MAX_RANK = 64 };

struct box {
    char *to;
    const char *from;
    size_t row_bytes;
    size_t rank; /* 0 for a contiguous copy */
    struct box_dimension {
        size_t count;
        size_t to_pitch;
        size_t from_pitch;
    } dimensions[BOX_MAX_RANK]; /* innermost first */
};

static inline void box_init(struct box *box, void *to, const void *from, size_t row_bytes)
{
    box->to = to;
    box->from = from;
    box->row_bytes = row_bytes;
    box->rank = 0;
}

static inline bool box_is_empty(const struct box *box)
{
    return box->row_bytes == 0;
}

/* Repeats the box so far. False if the repeats would overlap or not fit in memory. */
MUST_CHECK bool box_repeat(struct box *box, struct box_dimension outer);

size_t box_bytes(const struct box *box);

/* The distance from the first byte read to the end of the last. */
size_t box_from_span(const struct box *box);

typedef enum ferry_status strided_visitor(void *context, const struct ferry_strided_copy *copy);

/* Visits the box as copies of up to three dimensions, until one fails. */
enum ferry_status box_visit(const struct box *box, strided_visitor *visit, void *context);

/* The same for one such copy, cut into parts of at most `most_bytes`. */
enum ferry_status strided_visit_parts(const struct ferry_strided_copy *copy, size_t most_bytes,
                                      strided_visitor *visit, void *context);

static inline size_t strided_bytes(const struct ferry_strided_copy *copy)
{
    return copy->row_bytes * copy->count[0] * copy->count[1];
}

/* The two halves of a copy that goes through a buffer, where its rows lie packed. */
void strided_through(const struct ferry_strided_copy *copy, void *buffer,
                     struct ferry_strided_copy *pack, struct ferry_strided_copy *unpack);

#endif
