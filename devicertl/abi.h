/* Types of the compiler's calls, and those of its entry points that the runtime also uses. */
#ifndef FERRY_DEVICERTL_ABI_H
#define FERRY_DEVICERTL_ABI_H

#include "gpu.h"

struct location;

/* Most calls begin with a source location and a thread id, and a GPU needs neither. */
#define LOCATION UNUSED const struct location *location
#define CALLER LOCATION, UNUSED int32_t caller

/* Calls a parallel region for a worker, with arguments from __kmpc_get_shared_variables. */
typedef void region_wrapper(uint16_t level, uint32_t thread);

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
    SCHEDULE_KIND_MASK = 0xffff, /* leaves out the modifiers, none of which changes a result */
};

/* Values from omp.h, which comes with libomp and not with the compiler. */
enum { OMP_SCHED_STATIC = 1, OMP_SCHED_AUTO = 4, OMP_SCHED_KIND_MASK = 0xffff };
enum { OMP_NULL_ALLOCATOR, OMP_DEFAULT_MEM_ALLOC };

uint32_t __kmpc_get_hardware_thread_id_in_block(void);
uint32_t __kmpc_get_hardware_num_threads_in_block(void);
uint32_t __kmpc_get_warp_size(void);
int8_t __kmpc_is_spmd_exec_mode(void);
int8_t __kmpc_is_generic_main_thread_id(uint32_t thread);
int8_t __kmpc_is_generic_main_thread(uint32_t thread);
uint16_t __kmpc_parallel_level(CALLER);
bool __kmpc_kernel_parallel(region_wrapper **work);
void __kmpc_kernel_end_parallel(void);
void __kmpc_barrier(CALLER);
void __kmpc_barrier_simple_spmd(CALLER);
void __kmpc_barrier_simple_generic(CALLER);

#endif
