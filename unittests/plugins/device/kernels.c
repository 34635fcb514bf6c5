/* The image that the contract suite loads. It needs no device runtime, and builds for each GPU and,
 * as a shared object, for the host. Every parameter is 8 bytes, as in a compiler's kernels. */
#include <stdint.h>

#define EXPORTED __attribute__((used, visibility("protected")))

#if defined(__NVPTX__) || defined(__AMDGPU__)
#include <gpuintrin.h>
#define ON_GPU 1
#define KERNEL __gpu_kernel void
#define FIRST_ELEMENT ((uint64_t)__gpu_block_id_x() * __gpu_num_threads_x() + __gpu_thread_id_x())
#define ELEMENT_STRIDE ((uint64_t)__gpu_num_blocks_x() * __gpu_num_threads_x())
#else
#define ON_GPU 0
#define KERNEL EXPORTED void
#define FIRST_ELEMENT 0
#define ELEMENT_STRIDE 1
#endif

EXPORTED uint64_t table[4] = {11, 22, 33, 44};
EXPORTED uint64_t launch_count;
/* Each constructor and destructor appends its digit. Volatile, or the compiler would run them. */
EXPORTED volatile uint64_t phase_digits;

#define PHASE_FUNCTION(kind, priority, digit)                     \
    __attribute__((kind(priority))) static void kind##digit(void) \
    {                                                             \
        phase_digits = phase_digits * 10 + (digit);               \
    }

/* Out of order, and with priorities that sort differently as text. */
PHASE_FUNCTION(constructor, 1000, 2)
PHASE_FUNCTION(constructor, 65535, 3)
PHASE_FUNCTION(constructor, 200, 1)
PHASE_FUNCTION(destructor, 200, 5)
PHASE_FUNCTION(destructor, 1000, 4)

KERNEL count_launch(void)
{
    launch_count++;
}

/* Two of these do not commute, so their results show their order. */
KERNEL multiply_add(uint64_t *values, uint64_t count, uint64_t factor, uint64_t addend)
{
    for (uint64_t i = FIRST_ELEMENT; i < count; i += ELEMENT_STRIDE)
        values[i] = values[i] * factor + addend;
}

#define EIGHT(X, p) X(p##0) X(p##1) X(p##2) X(p##3) X(p##4) X(p##5) X(p##6) X(p##7)
#define TWENTY_FOUR(X, p) EIGHT(X, p##0) EIGHT(X, p##1) EIGHT(X, p##2)
#define SEVENTY_TWO(X) TWENTY_FOUR(X, a) TWENTY_FOUR(X, b) TWENTY_FOUR(X, c)
#define PARAMETER(name) , uint64_t name
#define STORE(name) *next++ = (name);

KERNEL store_many(uint64_t *next SEVENTY_TWO(PARAMETER)){SEVENTY_TWO(STORE)}

#if ON_GPU
/* Gives the grid's six extents, then how many threads ran. */
KERNEL report_grid(uint64_t *report)
{
    for (int dimension = 0; dimension < 3; dimension++) {
        report[dimension] = __gpu_num_blocks(dimension);
        report[3 + dimension] = __gpu_num_threads(dimension);
    }
    __atomic_fetch_add(&report[6], 1, __ATOMIC_RELAXED);
}

extern __gpu_local uint64_t dynamic_shared[];

KERNEL reverse_in_shared(uint64_t *values, uint64_t count)
{
    for (uint64_t i = FIRST_ELEMENT; i < count; i += ELEMENT_STRIDE)
        dynamic_shared[i] = values[i];
    __gpu_sync_threads();
    for (uint64_t i = FIRST_ELEMENT; i < count; i += ELEMENT_STRIDE)
        values[i] = dynamic_shared[count - 1 - i];
}

__attribute__((noinline)) static uint64_t triangle(uint64_t n)
{
    volatile uint64_t kept = n;
    return n == 0 ? 0 : triangle(n - 1) + kept;
}

KERNEL recurse(uint64_t *result, uint64_t depth)
{
    *result = triangle(depth);
}

KERNEL trap(void)
{
    __builtin_trap();
}
#endif
