/* The types and constants in the compiler's calls, which are the same on every device. */
#ifndef FERRY_DEVICERTL_COMMON_CALLS_H
#define FERRY_DEVICERTL_COMMON_CALLS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ALWAYS_INLINE __attribute__((always_inline))
#define UNUSED __attribute__((unused))

struct location;

/* Most calls begin with a source location and a thread id, and no device needs either. */
#define LOCATION UNUSED const struct location *location
#define CALLER LOCATION, UNUSED int32_t caller

/* Entry points that the runtimes also use themselves. */
void __kmpc_critical(CALLER, uint32_t *lock);
void __kmpc_end_critical(CALLER, uint32_t *lock);

enum schedule {
    SCHEDULE_STATIC_CHUNKED = 33,
    SCHEDULE_STATIC = 34,
    SCHEDULE_DYNAMIC = 35,
    SCHEDULE_GUIDED = 36,
    SCHEDULE_RUNTIME = 37,
    SCHEDULE_AUTO = 38,
    SCHEDULE_ORDERED_OFFSET = 32, /* added to any of the above */
    SCHEDULE_DISTRIBUTE_CHUNKED = 91,
    SCHEDULE_DISTRIBUTE = 92,
    SCHEDULE_DISTRIBUTE_AND_FOR = 93,
    SCHEDULE_FLANG_BLOCK = 0x7f00, /* Ferry's own: a block for each thread; see cpu/flang */
    SCHEDULE_KIND_MASK = 0xffff,   /* leaves out the modifiers, none of which changes a result */
};

/* Values from omp.h, which comes with libomp and not with the compiler. */
enum { OMP_SCHED_STATIC = 1, OMP_SCHED_AUTO = 4, OMP_SCHED_KIND_MASK = 0xffff };
enum { OMP_NULL_ALLOCATOR, OMP_DEFAULT_MEM_ALLOC };

/* omp_sched_t has static, dynamic and guided in the compiler's order. */
static inline int32_t schedule_from_setting(uint32_t setting, int64_t chunk)
{
    uint32_t kind = setting & OMP_SCHED_KIND_MASK;
    if (kind == OMP_SCHED_STATIC && chunk > 0)
        return SCHEDULE_STATIC_CHUNKED;
    return kind == OMP_SCHED_AUTO ? SCHEDULE_AUTO
                                  : SCHEDULE_STATIC + (int32_t)(kind - OMP_SCHED_STATIC);
}

#endif
