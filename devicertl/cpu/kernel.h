/* How the host plugin runs a kernel on the CPU device's runtime. */
#ifndef FERRY_DEVICERTL_CPU_KERNEL_H
#define FERRY_DEVICERTL_CPU_KERNEL_H

#include "../environment.h"
#include <ferry/plugin.h>
#include <stdatomic.h>

#pragma GCC visibility push(hidden)

/* What a kernel does that bears on how it is best spread over the cores. */
enum kernel_habit {
    HABIT_COUNTS_THREADS =
        1 << 0,                   /* asks for numbers of threads or teams, or for so many threads */
    HABIT_BALANCES_LOAD = 1 << 1, /* has a dynamic or guided loop */
    HABIT_MAKES_TASKS = 1 << 2,
    HABIT_FORKS = 1 << 3,
    HABIT_ORDERS = 1 << 4,
    HABITS_ARE_KNOWN = 1 << 5, /* it has run */
};

struct cpu_kernel {
    void *address;
    /* Only flang's kernels have this. Each is the work of one team, where clang's start their own.
     */
    const struct kernel_configuration *configuration;
    /* Until the kernel has run, it is taken to have every habit that its image's imports allow. */
    unsigned possible_habits;
    atomic_uint habits;
    _Atomic uint32_t number; /* from 1, once it has a pace */
};

/* How long kernels have taken, for one launching thread. A zeroed one is empty. */
struct pace_book {
    struct pace **pages; /* by kernel number */
    size_t count;
};

/* The habits of a kernel that calls the runtime's function of this name. */
unsigned cpu_habits_of_import(const char *name);

void cpu_kernel_run(struct cpu_kernel *kernel, const struct ferry_launch *launch,
                    struct pace_book *paces);
void pace_book_free(struct pace_book *book);

/* The launch that the calling thread works for, or NULL. Safe in a signal handler. */
const struct ferry_launch *cpu_current_launch(void);

/* The plugin provides these. */
extern const struct ferry_services *_Atomic plugin_services;
/* Called on each thread before it first runs a kernel's code. */
void cpu_thread_prepare(void);

#pragma GCC visibility pop
#endif
