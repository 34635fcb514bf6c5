/* The OpenMP API that the core exports, and the entry points of libomp that it calls. */
#ifndef FERRY_SUPPORT_LIBOMP_H
#define FERRY_SUPPORT_LIBOMP_H

#include <omptarget.h>
#include <stdbool.h>

#pragma GCC visibility push(default)
#include <omp.h>

/* What omp.h calls omp_initial_device and omp_invalid_device, where it has them. */
enum { DEVICE_NUMBER_INITIAL = -1, DEVICE_NUMBER_INVALID = -2 };

enum kmp_dependence_flag {
    KMP_DEPEND_IN = 0x01,
    KMP_DEPEND_OUT = 0x02,
    KMP_DEPEND_MUTEX = 0x04,
    KMP_DEPEND_ALL_MEMORY = 0x80,
};

struct kmp_dependence {
    intptr_t address;
    size_t bytes;
    uint8_t flags; /* enum kmp_dependence_flag, or that of inoutset */
};

enum kmp_task_flag {
    KMP_TASK_TIED = 0x01,
    KMP_TASK_UNQUEUED = 0x04, /* whoever makes it ready runs it on the spot */
    KMP_TASK_HAS_DESTRUCTORS = 0x08,
    KMP_TASK_DETACHABLE = 0x40,
};

struct kmp_task;
typedef int32_t kmp_task_function(int32_t thread, struct kmp_task *task);

/* The compiler puts the task's private variables after this. */
struct kmp_task {
    void *shared;
    kmp_task_function *function;
    int32_t part;
    kmp_task_function *destructors;
    void *priority;
};

/* The arguments of a call that takes two lists of dependences. Compilers leave the second empty. */
#define KMP_DEPENDENCE_PARAMETERS                                             \
    int32_t count, struct kmp_dependence *dependences, int32_t noalias_count, \
        struct kmp_dependence *noalias

int32_t __kmpc_global_thread_num(const struct __tgt_ident *ident);
int32_t __kmpc_global_num_threads(const struct __tgt_ident *ident);
bool __kmpc_omp_has_task_team(int32_t thread);
/* A slot in the current task. If the task's function leaves it set, libomp keeps the task, and
 * calls
 * __tgt_target_nowait_query on the slot whenever a thread looks for work, until that clears it. */
void **__kmpc_omp_get_target_async_handle_ptr(int32_t thread);
struct kmp_task *__kmpc_omp_task_alloc(const struct __tgt_ident *ident, int32_t thread,
                                       int32_t flags, size_t task_bytes, size_t shared_bytes,
                                       kmp_task_function *function);
void __kmpc_omp_task_begin_if0(const struct __tgt_ident *ident, int32_t thread,
                               struct kmp_task *task);
void __kmpc_omp_task_complete_if0(const struct __tgt_ident *ident, int32_t thread,
                                  struct kmp_task *task);
omp_event_handle_t __kmpc_task_allow_completion_event(const struct __tgt_ident *ident,
                                                      int32_t thread, struct kmp_task *task);

/* abi/tasks.c defines these too. Calls within Ferry reach its own. */
struct kmp_task *__kmpc_omp_target_task_alloc(const struct __tgt_ident *ident, int32_t thread,
                                              int32_t flags, size_t task_bytes, size_t shared_bytes,
                                              kmp_task_function *function, int64_t device);
int32_t __kmpc_omp_task(const struct __tgt_ident *ident, int32_t thread, struct kmp_task *task);
int32_t __kmpc_omp_task_with_deps(const struct __tgt_ident *ident, int32_t thread,
                                  struct kmp_task *task, KMP_DEPENDENCE_PARAMETERS);
void __kmpc_omp_wait_deps(const struct __tgt_ident *ident, int32_t thread,
                          KMP_DEPENDENCE_PARAMETERS);
void __kmpc_omp_taskwait_deps_51(const struct __tgt_ident *ident, int32_t thread,
                                 KMP_DEPENDENCE_PARAMETERS, int32_t nowait);
int32_t __kmpc_omp_taskwait(const struct __tgt_ident *ident, int32_t thread);
void __kmpc_taskgroup(const struct __tgt_ident *ident, int32_t thread);
void __kmpc_end_taskgroup(const struct __tgt_ident *ident, int32_t thread);
void *__kmpc_taskred_init(int32_t thread, int32_t count, void *data);
void *__kmpc_taskred_modifier_init(const struct __tgt_ident *ident, int32_t thread,
                                   int32_t is_worksharing, int32_t count, void *data);

#pragma GCC visibility pop
#endif
