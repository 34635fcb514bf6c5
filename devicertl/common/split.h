/* Shares a loop's iterations, numbered from zero, among teams or threads. */
#ifndef FERRY_DEVICERTL_COMMON_SPLIT_H
#define FERRY_DEVICERTL_COMMON_SPLIT_H

#include <stdint.h>

/* From `first` up to but not including `end`. An empty share has both at the loop's end. */
struct share {
    uint64_t first;
    uint64_t end;
};

static inline uint64_t split_min(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

/* One share each, with lengths that differ by at most one. */
static inline struct share split_evenly(uint64_t count, uint32_t members, uint32_t member)
{
    uint64_t least = count / members;
    uint64_t longer = count % members;
    uint64_t first = member * least + split_min(member, longer);
    return (struct share){first, first + least + (member < longer)};
}

static inline struct share split_chunk(uint64_t count, uint64_t chunk, uint64_t index)
{
    uint64_t first = split_min(index * chunk, count);
    return (struct share){first, first + split_min(chunk, count - first)};
}

#endif
