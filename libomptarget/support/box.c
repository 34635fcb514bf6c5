#include "support/box.h"

static size_t to_span(const struct box *box)
{
    size_t span = box->row_bytes;
    for (size_t i = 0; i < box->rank; i++)
        span += (box->dimensions[i].count - 1) * box->dimensions[i].to_pitch;
    return span;
}

size_t box_from_span(const struct box *box)
{
    size_t span = box->row_bytes;
    for (size_t i = 0; i < box->rank; i++)
        span += (box->dimensions[i].count - 1) * box->dimensions[i].from_pitch;
    return span;
}

size_t box_bytes(const struct box *box)
{
    size_t bytes = box->row_bytes;
    for (size_t i = 0; i < box->rank; i++)
        bytes *= box->dimensions[i].count;
    return bytes;
}

static bool pitch_fits(size_t pitch, size_t count, size_t span)
{
    size_t extent;
    return pitch >= span && !__builtin_mul_overflow(pitch, count, &extent) && extent <= PTRDIFF_MAX;
}

bool box_repeat(struct box *box, struct box_dimension outer)
{
    if (outer.count == 0)
        box_init(box, box->to, box->from, 0);
    if (outer.count == 1 || box_is_empty(box))
        return true;
    if (!pitch_fits(outer.to_pitch, outer.count, to_span(box)) ||
        !pitch_fits(outer.from_pitch, outer.count, box_from_span(box)))
        return false;

    struct box_dimension *inner = box->rank > 0 ? &box->dimensions[box->rank - 1] : NULL;
    if (!inner && outer.to_pitch == box->row_bytes && outer.from_pitch == box->row_bytes)
        box->row_bytes *= outer.count;
    else if (inner && outer.to_pitch == inner->count * inner->to_pitch &&
             outer.from_pitch == inner->count * inner->from_pitch)
        inner->count *= outer.count;
    else
        box->dimensions[box->rank++] = outer;
    return true;
}

static enum ferry_status visit_outer(const struct box *box, size_t rank,
                                     struct ferry_strided_copy copy, strided_visitor *visit,
                                     void *context)
{
    if (rank <= COUNT_OF(copy.count))
        return visit(context, &copy);
    const struct box_dimension *outer = &box->dimensions[rank - 1];
    for (size_t i = 0; i < outer->count; i++) {
        TRY(visit_outer(box, rank - 1, copy, visit, context));
        copy.to = (char *)copy.to + outer->to_pitch;
        copy.from = (const char *)copy.from + outer->from_pitch;
    }
    return FERRY_OK;
}

enum ferry_status box_visit(const struct box *box, strided_visitor *visit, void *context)
{
    struct ferry_strided_copy copy = {
        .to = box->to, .from = box->from, .row_bytes = box->row_bytes, .count = {1, 1}};
    for (size_t i = 0; i < MIN(box->rank, COUNT_OF(copy.count)); i++) {
        copy.count[i] = box->dimensions[i].count;
        copy.to_pitch[i] = box->dimensions[i].to_pitch;
        copy.from_pitch[i] = box->dimensions[i].from_pitch;
    }
    if (box->rank <= COUNT_OF(copy.count))
        return visit(context, &copy);
    return visit_outer(box, box->rank, copy, visit, context);
}

enum ferry_status strided_visit_parts(const struct ferry_strided_copy *copy, size_t most_bytes,
                                      strided_visitor *visit, void *context)
{
    size_t bytes = strided_bytes(copy);
    if (bytes <= most_bytes)
        return visit(context, copy);

    /* Cuts across the planes, or failing that the rows, or the bytes of a single row. */
    struct ferry_strided_copy part = *copy;
    size_t level = copy->count[1] > 1;
    bool is_one_row = copy->count[level] == 1;
    size_t *count = is_one_row ? &part.row_bytes : &part.count[level];
    size_t total = *count;
    size_t step = MAX(most_bytes / (bytes / total), 1);
    for (size_t done = 0; done < total; done += step) {
        *count = MIN(step, total - done);
        part.to = (char *)copy->to + done * (is_one_row ? 1 : copy->to_pitch[level]);
        part.from = (const char *)copy->from + done * (is_one_row ? 1 : copy->from_pitch[level]);
        TRY(strided_visit_parts(&part, most_bytes, visit, context));
    }
    return FERRY_OK;
}

void strided_through(const struct ferry_strided_copy *copy, void *buffer,
                     struct ferry_strided_copy *pack, struct ferry_strided_copy *unpack)
{
    *pack = *unpack = *copy;
    pack->to = buffer;
    unpack->from = buffer;
    pack->to_pitch[0] = unpack->from_pitch[0] = copy->row_bytes;
    pack->to_pitch[1] = unpack->from_pitch[1] = copy->row_bytes * copy->count[0];
}
