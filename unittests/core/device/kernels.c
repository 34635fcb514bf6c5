/* The kernels behind the core's tests. They build for each GPU, as an image for the CPU device, and
 * into the fake plugin. Each takes the launch environment first, as clang 19 to 22 pass it. */
#include <stdint.h>

#define EXPORTED __attribute__((used, visibility("protected")))

#if defined(__NVPTX__) || defined(__AMDGPU__)
#include <gpuintrin.h>
#define KERNEL __gpu_kernel void
#else
#define KERNEL EXPORTED void
#endif

EXPORTED uint64_t variable = 7;

KERNEL increment(void *environment, uint64_t *counter)
{
    (void)environment;
    uint64_t *shared = counter;
    __atomic_fetch_add(shared, 1, __ATOMIC_RELAXED);
}

/* Reports `words`, and swaps `value` for words[outer], or for words[outer][inner] if that is a
 * pointer. An index of INT64_MIN is left out. */
KERNEL exchange(void *environment, uint64_t *report, int64_t outer, int64_t inner, uint64_t value,
                uint64_t *words)
{
    (void)environment;
    report[0] = (uint64_t)words;
    if (outer == INT64_MIN)
        return;
    uint64_t *word = inner == INT64_MIN ? &words[outer] : (uint64_t *)words[outer] + inner;
    report[1] = *word;
    *word = value;
}

#if !defined(__NVPTX__) && !defined(__AMDGPU__)
/* Clang 23's form for the CPU: a pointer to each parameter, with the environment last. */
KERNEL add_through_argv(uint64_t **argv)
{
    *(uint64_t *)*argv[0] += *argv[1];
}
#endif
