// flags: -fopenmp-extensions
/* Kernels written as in CUDA, with <ompx.h> and dynamic shared memory. The CPU device has neither.
 */
#include "../programs/device/device.h"

#include <stdint.h>

enum { BLOCKS = 3, THREADS = 128 };

#if ON_GPU
#pragma omp begin declare target
/* Clang 19 has no <ompx.h> of its own that suits a GPU, so these repeat its declarations. */
int ompx_thread_id(int dimension);
int ompx_block_id(int dimension);
int ompx_block_dim(int dimension);
int ompx_grid_dim(int dimension);
void ompx_sync_block_acq_rel(void);
uint64_t ompx_ballot_sync(uint64_t lanes, int vote);
int ompx_shfl_down_sync_i(uint64_t lanes, int value, unsigned delta, int width);
double ompx_shfl_down_sync_d(uint64_t lanes, double value, unsigned delta, int width);

OUT_OF_LINE static void store_thread_id(int *to)
{
    *to = ompx_thread_id(0);
}

static void cooperate(int *reversed)
{
    int thread; /* it escapes, in a kernel that has no team state */
    store_thread_id(&thread);
    EXPECT(ompx_block_dim(0) == THREADS && ompx_grid_dim(0) == BLOCKS);
    EXPECT(ompx_block_dim(1) == 1 && ompx_grid_dim(2) == 1 && ompx_thread_id(2) == 0);

    int *shared = llvm_omp_target_dynamic_shared_alloc();
    shared[thread] = ompx_block_id(0) * THREADS + thread;
    ompx_sync_block_acq_rel();
    reversed[shared[thread]] = shared[THREADS - 1 - thread];

    uint64_t votes = ompx_ballot_sync(UINT64_MAX, thread % 4 == 0);
    int in_sixteens = ompx_shfl_down_sync_i(UINT64_MAX, thread, 3, 16);
    double wide = ompx_shfl_down_sync_d(UINT64_MAX, thread + 0.1, 1, 32);
    EXPECT((uint32_t)votes == 0x11111111);
    EXPECT(in_sixteens == (thread % 16 < 13 ? thread + 3 : thread));
    EXPECT(wide == (thread % 32 < 31 ? thread + 1 : thread) + 0.1);
}
#pragma omp end declare target
#else
static void cooperate(int *reversed)
{
    (void)reversed;
}
#endif

int main(void)
{
    int reversed[BLOCKS * THREADS];
#pragma omp target teams ompx_bare num_teams(BLOCKS) thread_limit(THREADS) \
    ompx_dyn_cgroup_mem(THREADS * sizeof(int)) map(from : reversed)
    cooperate(reversed);
    for (int i = 0; i < BLOCKS * THREADS; i++)
        EXPECT_ON_HOST(reversed[i] == i / THREADS * THREADS + THREADS - 1 - i % THREADS);
    return device_verdict();
}
