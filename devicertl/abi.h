/* The entry points that only GPU code has, and that the runtime also uses itself. */
#ifndef FERRY_DEVICERTL_ABI_H
#define FERRY_DEVICERTL_ABI_H

#include "common/calls.h"
#include "gpu.h"

/* Calls a parallel region for a worker, with arguments from __kmpc_get_shared_variables. */
typedef void region_wrapper(uint16_t level, uint32_t thread);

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
