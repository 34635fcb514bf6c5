/* OpenMPOpt must be told which of AMD's barriers the whole block meets at, and in C only a pragma
 * can say so. This is compiled apart because OpenMP would move other functions' locals off the
 * stack. */
#pragma omp begin assumes ext_aligned_barrier
void amdgpu_barrier_instruction(void) __asm__("llvm.amdgcn.s.barrier");
#pragma omp end assumes

void amdgpu_aligned_barrier(void)
{
    amdgpu_barrier_instruction();
}
