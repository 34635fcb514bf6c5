/* What the stand-in drivers have in common: one lock, call counts, settings and handles. */
#ifndef SIM_DRIVER_H
#define SIM_DRIVER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SIM_PRINTF(position) __attribute__((format(printf, position, (position) + 1)))

/* Exports a local function under a name that a header declares with another signature. */
#define SIM_EXPORT_AS(name, function)                   \
    __typeof__(function) exported_##name __asm__(#name) \
        __attribute__((alias(#function), visibility("default")))

/* One lock guards the whole simulator, and kernels run under it, a slice at a time. */
void sim_lock(void);
void sim_unlock(void);
/* Gives other host threads a turn at the lock. */
void sim_pause(void);
/* The same, and sleeps until sim_wake or for about a millisecond. */
void sim_sleep(void);
void sim_wake(void);

struct sim_counter {
    const char *function;
    char name[64];
    uint64_t calls;
    struct sim_counter *next;
};

struct sim_call {
    struct sim_counter *counter;
    int injected; /* the failure that a test asked for, or 0 */
};

struct sim_call sim_call_begin(struct sim_counter *counter);
void sim_call_end(struct sim_call *call);

/* Opens a driver function: holds the lock until it returns, and counts the call. */
#define SIM_CALL_THAT_CANNOT_FAIL()                             \
    static struct sim_counter counter = {.function = __func__}; \
    __attribute__((cleanup(sim_call_end))) struct sim_call call = sim_call_begin(&counter)

#define SIM_CALL()               \
    SIM_CALL_THAT_CANNOT_FAIL(); \
    if (call.injected)           \
    return call.injected

/* The progress of one wait, however many polls it takes. */
struct sim_wait {
    uint32_t polls;
};

/* Takes a call back out of the counts if it continues a wait that an earlier poll began. */
void sim_wait_join(struct sim_wait *wait, const struct sim_call *call);
/* Whether this poll may run pending work. The first few of each wait may not. */
bool sim_wait_is_ripe(const struct sim_wait *wait);

/* For an error that the driver documents: says why on standard error and returns `code`. */
SIM_PRINTF(2) int sim_refuse(int code, const char *format, ...);
/* For what the driver leaves undefined: says why and aborts. */
SIM_PRINTF(1) _Noreturn void sim_violation(const char *format, ...);

/* Zeroed memory behind a handle. Using a stale or foreign handle is a violation. */
void *sim_object_create(const char *kind, size_t bytes);
void *sim_object_check(const char *kind, const void *handle);
void sim_object_destroy(void *handle);

/* Zeroed; aborts if the host is out of memory. */
__attribute__((returns_nonnull)) void *sim_allocate(size_t bytes);

/* A whole number from the environment, with an optional K, M or G. */
uint64_t sim_setting(const char *name, uint64_t fallback);
/* How long something may make no progress before it counts as deadlocked. */
uint64_t sim_patience_ns(void);

uint64_t sim_now_ns(void);
/* From a sequence that FERRY_SIM_SEED fixes. */
uint32_t sim_random(uint32_t bound);

static inline uint64_t sim_align_up(uint64_t value, uint64_t alignment)
{
    return (value + alignment - 1) / alignment * alignment;
}

#endif
