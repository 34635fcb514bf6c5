#include "common/strided.h"

static void drop_inner_dimension(struct ferry_strided_copy *copy)
{
    copy->count[0] = copy->count[1];
    copy->to_pitch[0] = copy->to_pitch[1];
    copy->from_pitch[0] = copy->from_pitch[1];
    copy->count[1] = 1;
}

/* Joins rows that touch, and leaves any dimension of one element outermost. */
static void simplify(struct ferry_strided_copy *copy)
{
    for (int pass = 0; pass < 2; pass++) {
        bool dense = copy->to_pitch[0] == copy->row_bytes && copy->from_pitch[0] == copy->row_bytes;
        if (copy->count[0] > 1 && !dense)
            return;
        copy->row_bytes *= copy->count[0];
        drop_inner_dimension(copy);
    }
}

struct ferry_strided_copy strided_slice(const struct ferry_strided_copy *copy, int outer,
                                        size_t index)
{
    struct ferry_strided_copy part = *copy;
    part.to = (char *)copy->to + index * copy->to_pitch[outer];
    part.from = (const char *)copy->from + index * copy->from_pitch[outer];
    part.count[outer] = 1;
    return part;
}

static enum ferry_status submit_plane(const struct strided_engine *engine,
                                      struct ferry_strided_copy plane)
{
    if (plane.count[0] > 1) {
        plane.to_pitch[1] = plane.to_pitch[0] * plane.count[0];
        plane.from_pitch[1] = plane.from_pitch[0] * plane.count[0];
        enum ferry_status status = engine->copy_box(engine->context, &plane);
        if (status != FERRY_UNSUPPORTED)
            return status;
    }
    for (size_t i = 0; i < plane.count[0]; i++) {
        struct ferry_strided_copy row = strided_slice(&plane, 0, i);
        TRY(engine->copy_row(engine->context,
                             &(struct ferry_copy){row.to, row.from, row.row_bytes}));
    }
    return FERRY_OK;
}

static bool planes_hold_whole_rows(const size_t pitch[2], size_t rows)
{
    return pitch[1] % pitch[0] == 0 && pitch[1] / pitch[0] >= rows;
}

enum ferry_status strided_submit(const struct strided_engine *engine,
                                 const struct ferry_strided_copy *copy)
{
    struct ferry_strided_copy box = *copy;
    simplify(&box);
    if (box.count[1] > 1 && planes_hold_whole_rows(box.to_pitch, box.count[0]) &&
        planes_hold_whole_rows(box.from_pitch, box.count[0])) {
        enum ferry_status status = engine->copy_box(engine->context, &box);
        if (status != FERRY_UNSUPPORTED)
            return status;
    }
    for (size_t i = 0; i < box.count[1]; i++)
        TRY(submit_plane(engine, strided_slice(&box, 1, i)));
    return FERRY_OK;
}
