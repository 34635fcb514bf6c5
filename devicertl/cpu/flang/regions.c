/* Flang compiles for the CPU device as it does for a GPU. These are a GPU's entry points, in terms
 * of those that clang's kernels use. */
#include "common/calls.h"

#include <assert.h>

void __kmpc_push_num_threads(CALLER, int32_t threads);
void __kmpc_fork_call(LOCATION, int32_t count, void *body, ...);

/* Only a team's first thread enters a kernel, and -1 tells it to run the region. */
int32_t __kmpc_target_init(UNUSED const void *kernel_environment,
                           UNUSED const void *launch_environment)
{
    return -1;
}

void __kmpc_target_deinit(void) {}

/* Flang packs all that a region captures into one argument. */
void __kmpc_parallel_60(CALLER, int32_t condition, int32_t threads, UNUSED int32_t binding,
                        void *body, UNUSED void *wrapper, void **arguments, int64_t argument_count,
                        UNUSED int32_t strict)
{
    assert(argument_count <= 1);
    if (!condition || threads > 0)
        __kmpc_push_num_threads(location, caller, condition ? threads : 1);
    __kmpc_fork_call(location, 1, body, argument_count ? arguments[0] : NULL);
}
