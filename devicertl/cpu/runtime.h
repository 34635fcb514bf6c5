/* The CPU device's runtime for Fortran. It is linked into the image, where its hidden definitions
 * take the place of libomp's functions of the same name. */
#ifndef FERRY_DEVICERTL_CPU_RUNTIME_H
#define FERRY_DEVICERTL_CPU_RUNTIME_H

#include <stdint.h>

/* The compiler's record of a source location. */
struct ident {
    int32_t reserved;
    int32_t flags;
    int32_t unused[2];
    const char *source;
};

struct team {
    int32_t number;
    int32_t count;
    int32_t thread_limit; /* 0 for none */
};

/* NULL outside kernels that the host plugin started team by team. */
extern _Thread_local const struct team *cpu_current_team;

/* From libomp. Its Fortran names reach the routines whose C names this runtime takes over. */
int32_t __kmpc_global_thread_num(const struct ident *);
void __kmpc_push_num_threads(const struct ident *, int32_t thread, int32_t threads);
void __kmpc_push_num_teams(const struct ident *, int32_t thread, int32_t teams, int32_t threads);
void __kmpc_fork_call(const struct ident *, int32_t count, void *function, ...);
void __kmpc_fork_teams(const struct ident *, int32_t count, void *function, ...);
int32_t __kmpc_cancel_barrier(const struct ident *, int32_t thread);
void __kmpc_critical(const struct ident *, int32_t thread, void *lock);
void __kmpc_end_critical(const struct ident *, int32_t thread, void *lock);
int omp_get_team_num_(void);
int omp_get_num_teams_(void);
int omp_get_thread_limit_(void);
int omp_get_max_threads_(void);

#endif
