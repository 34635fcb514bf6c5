#include "crash.h"

#include "devicertl/cpu/kernel.h"
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SIGNAL_STACK_BYTES = 64 << 10 };

static const int signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
static struct sigaction earlier[NSIG];
static pthread_key_t signal_stacks;

static void report(int number, const siginfo_t *details)
{
    static atomic_flag is_reported = ATOMIC_FLAG_INIT;
    const struct ferry_launch *launch = cpu_current_launch();
    if (!launch || atomic_flag_test_and_set(&is_reported))
        return;
    char cause[256];
    if (number == SIGSEGV || number == SIGBUS)
        snprintf(
            cause, sizeof cause,
            "an illegal memory access at %p; check that everything it reaches through a pointer is "
            "mapped, and that the stack (ulimit -s and OMP_STACKSIZE) holds its variables",
            details->si_addr);
    else
        snprintf(cause, sizeof cause, "%s",
                 number == SIGABRT  ? "it aborted"
                 : number == SIGFPE ? "an arithmetic exception"
                                    : "an illegal instruction");
    plugin_services->report_crash(launch->origin, cause);
}

static void on_signal(int number, siginfo_t *details, void *context)
{
    const struct sigaction *next = &earlier[number];
    report(number, details);
    if (next->sa_handler == SIG_DFL || next->sa_handler == SIG_IGN ||
        (next->sa_flags & SA_RESETHAND)) {
        /* A fault happens again on return, with its own registers. A signal that was sent does not.
         */
        sigaction(number, next, NULL);
        if (details->si_code <= 0)
            (void)raise(number);
    } else if (next->sa_flags & SA_SIGINFO) {
        next->sa_sigaction(number, details, context);
    } else {
        next->sa_handler(number);
    }
}

static void free_signal_stack(void *stack)
{
    stack_t current;
    if (sigaltstack(NULL, &current) == 0 && current.ss_sp == stack)
        sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
    free(stack);
}

static void install(void)
{
    pthread_key_create(&signal_stacks, free_signal_stack);
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++) {
        sigaction(signals[i], NULL, &earlier[signals[i]]);
        struct sigaction action = earlier[signals[i]];
        action.sa_sigaction = on_signal;
        action.sa_flags = (int)(action.sa_flags & ~SA_RESETHAND) | SA_SIGINFO | SA_ONSTACK;
        sigaction(signals[i], &action, NULL);
    }
}

void crash_watch(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install);
}

/* A handler needs a stack of its own to report that the thread's has overflowed. */
void cpu_thread_prepare(void)
{
    stack_t current;
    if (sigaltstack(NULL, &current) != 0 || !(current.ss_flags & SS_DISABLE))
        return;
    stack_t own = {.ss_sp = malloc(SIGNAL_STACK_BYTES), .ss_size = SIGNAL_STACK_BYTES};
    if (own.ss_sp && pthread_setspecific(signal_stacks, own.ss_sp) == 0)
        sigaltstack(&own, NULL);
    else
        free(own.ss_sp);
}
