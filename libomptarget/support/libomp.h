/* The OpenMP API that the core exports, and the entry points of libomp that it calls. */
#ifndef FERRY_SUPPORT_LIBOMP_H
#define FERRY_SUPPORT_LIBOMP_H

#include <omptarget.h>
#include <stdbool.h>

#pragma GCC visibility push(default)
#include <omp.h>

/* What omp.h calls omp_initial_device and omp_invalid_device, where it has them. */
enum { DEVICE_NUMBER_INITIAL = -1, DEVICE_NUMBER_INVALID = -2 };

struct kmp_dependence {
    intptr_t address;
    size_t bytes;
    uint8_t flags;
};

struct kmp_task;
typedef int32_t kmp_task_function(int32_t thread, struct kmp_task *task);

struct kmp_task {
    void *shared;
    kmp_task_function *function;
    int32_t part;
    void *reserved[2];
};

int32_t __kmpc_global_thread_num(const struct __tgt_ident *ident);
int32_t __kmpc_global_num_threads(const struct __tgt_ident *ident);
bool __kmpc_omp_has_task_team(int32_t thread);
void **__kmpc_omp_get_target_async_handle_ptr(int32_t thread);
struct kmp_task *__kmpc_omp_target_task_alloc(const struct __tgt_ident *ident, int32_t thread,
                                              int32_t flags, size_t task_bytes, size_t shared_bytes,
                                              kmp_task_function *function, int64_t device);
int32_t __kmpc_omp_task_with_deps(const struct __tgt_ident *ident, int32_t thread,
                                  struct kmp_task *task, int32_t count,
                                  struct kmp_dependence *dependences, int32_t noalias_count,
                                  struct kmp_dependence *noalias);
void __kmpc_omp_wait_deps(const struct __tgt_ident *ident, int32_t thread, int32_t count,
                          struct kmp_dependence *dependences, int32_t noalias_count,
                          struct kmp_dependence *noalias);

#pragma GCC visibility pop
#endif
