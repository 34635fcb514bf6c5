#include "copy.h"
#include "driver.h"
#include "memory.h"

#include <inttypes.h>
#include <string.h>

struct sim_copy sim_copy_linear(uintptr_t to, uintptr_t from, size_t bytes)
{
    return (struct sim_copy){{.address = to}, {.address = from}, bytes, {1, 1}};
}

bool sim_copy_is_empty(const struct sim_copy *copy)
{
    return copy->row_bytes == 0 || copy->count[0] == 0 || copy->count[1] == 0;
}

size_t sim_copy_extent(const struct sim_copy *copy, const struct sim_copy_end *end)
{
    return (copy->count[1] - 1) * end->pitch[1] + (copy->count[0] - 1) * end->pitch[0] +
           copy->row_bytes;
}

const char *sim_copy_end_problem(const struct sim_copy *copy, struct sim_copy_end *end)
{
    size_t extent = sim_copy_extent(copy, end);
    end->pageable = !sim_memory_find(end->address, 1);
    if (!end->pageable)
        return sim_memory_holding(end->address, extent) ? NULL
                                                        : "run past the end of their allocation";
    if (sim_memory_host_can_read(end->address) &&
        sim_memory_host_can_read(end->address + extent - 1))
        return NULL;
    return "are not allocated, or already freed";
}

void sim_copy_check_overlap(const char *function, const struct sim_copy *copy)
{
    if (copy->to.address - copy->from.address < copy->row_bytes ||
        copy->from.address - copy->to.address < copy->row_bytes)
        sim_violation("%s: the source and the destination overlap", function);
}

static char *row_bytes(const struct sim_copy *copy, const struct sim_copy_end *end, size_t row)
{
    uintptr_t address =
        end->address + row % copy->count[0] * end->pitch[0] + row / copy->count[0] * end->pitch[1];
    if (end->pageable)
        return (char *)address;
    struct sim_region *region = sim_memory_holding(address, copy->row_bytes);
    if (!region)
        sim_violation("memory at %#" PRIxPTR " was freed or unpinned before a copy or fill that "
                      "uses it had completed",
                      address);
    return sim_memory_bytes(region, address, copy->row_bytes);
}

void sim_copy_run(const struct sim_copy *copy)
{
    for (size_t row = 0; row < copy->count[0] * copy->count[1]; row++)
        memmove(row_bytes(copy, &copy->to, row), row_bytes(copy, &copy->from, row),
                copy->row_bytes);
}

void sim_fill_run(const struct sim_copy *fill, uint32_t pattern, size_t pattern_bytes)
{
    for (size_t row = 0; row < fill->count[0] * fill->count[1]; row++) {
        char *to = row_bytes(fill, &fill->to, row);
        if (pattern_bytes == 1)
            memset(to, (int)pattern, fill->row_bytes);
        else
            for (size_t at = 0; at < fill->row_bytes; at += pattern_bytes)
                memcpy(to + at, &pattern, pattern_bytes);
    }
}
