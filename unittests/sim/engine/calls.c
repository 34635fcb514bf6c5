/* The lock, the call counts and injected failures. */
#include "driver.h"
#include "ferry_sim.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MAX_FAILURES = 16, IDLE_POLLS = 2, SLEEP_NS = 1000000 };

struct failure {
    char pattern[64];
    int code;
    uint64_t skip;
    uint64_t times;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static atomic_uint contenders;
static struct sim_counter *counters;
static struct failure failures[MAX_FAILURES];
static size_t failure_count;
static bool tracing;

void sim_lock(void)
{
    contenders++;
    pthread_mutex_lock(&lock);
    contenders--;
}

void sim_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

void sim_pause(void)
{
    if (contenders == 0)
        return;
    sim_unlock();
    sched_yield();
    sim_lock();
}

void sim_sleep(void)
{
    uint64_t until = sim_now_ns() + SLEEP_NS;
    struct timespec deadline = {(time_t)(until / 1000000000), (long)(until % 1000000000)};
    pthread_cond_clockwait(&changed, &lock, CLOCK_MONOTONIC, &deadline);
}

void sim_wake(void)
{
    pthread_cond_broadcast(&changed);
}

static void counter_enlist(struct sim_counter *counter)
{
    const char *suffix = strstr(counter->function, "_v2");
    size_t length = suffix ? (size_t)(suffix - counter->function) : strlen(counter->function);
    snprintf(counter->name, sizeof counter->name, "%.*s", (int)length, counter->function);
    counter->next = counters;
    counters = counter;
}

static int injected_failure(const char *name)
{
    for (struct failure *failure = failures; failure < failures + failure_count; failure++) {
        if (failure->times == 0 || fnmatch(failure->pattern, name, 0) != 0)
            continue;
        if (failure->skip > 0) {
            failure->skip--;
            continue;
        }
        failure->times--;
        return failure->code;
    }
    return 0;
}

struct sim_call sim_call_begin(struct sim_counter *counter)
{
    sim_lock();
    if (!counter->name[0])
        counter_enlist(counter);
    counter->calls++;
    if (tracing)
        fprintf(stderr, "ferry-sim: %s\n", counter->name);
    return (struct sim_call){counter, injected_failure(counter->name)};
}

void sim_call_end(struct sim_call *call)
{
    (void)call;
    sim_unlock();
}

void sim_wait_join(struct sim_wait *wait, const struct sim_call *call)
{
    if (wait->polls++ > 0)
        call->counter->calls--;
}

bool sim_wait_is_ripe(const struct sim_wait *wait)
{
    return wait->polls > IDLE_POLLS;
}

uint64_t ferry_sim_calls(const char *pattern)
{
    uint64_t calls = 0;
    sim_lock();
    for (const struct sim_counter *counter = counters; counter; counter = counter->next)
        if (fnmatch(pattern, counter->name, 0) == 0)
            calls += counter->calls;
    sim_unlock();
    return calls;
}

void ferry_sim_reset_calls(void)
{
    sim_lock();
    for (struct sim_counter *counter = counters; counter; counter = counter->next)
        counter->calls = 0;
    sim_unlock();
}

void ferry_sim_print_calls(void)
{
    sim_lock();
    for (const struct sim_counter *counter = counters; counter; counter = counter->next)
        if (counter->calls > 0)
            fprintf(stderr, "%8" PRIu64 " %s\n", counter->calls, counter->name);
    sim_unlock();
}

void ferry_sim_fail(const char *pattern, int code, uint64_t skip, uint64_t times)
{
    sim_lock();
    if (failure_count == MAX_FAILURES)
        sim_violation("more than %d injected failures", MAX_FAILURES);
    struct failure *failure = &failures[failure_count++];
    *failure = (struct failure){.code = code, .skip = skip, .times = times};
    snprintf(failure->pattern, sizeof failure->pattern, "%s", pattern);
    sim_unlock();
}

void ferry_sim_clear_failures(void)
{
    sim_lock();
    failure_count = 0;
    sim_unlock();
}

static void failure_parse(char *text)
{
    const char *pattern = strsep(&text, ":");
    uint64_t fields[] = {0, 0, 1}; /* code, skip, times */
    for (size_t i = 0; i < 3 && text; i++) {
        char *end;
        fields[i] = strtoull(strsep(&text, ":"), &end, 0);
        if (*end)
            fields[0] = 0;
    }
    if (fields[0] == 0 || text)
        sim_violation("FERRY_SIM_FAIL takes FUNCTION:CODE[:SKIP[:TIMES]], separated by commas");
    ferry_sim_fail(pattern, (int)fields[0], fields[1], fields[2]);
}

__attribute__((constructor)) static void calls_start(void)
{
    tracing = sim_setting("FERRY_SIM_TRACE", 0);
    pthread_atfork(sim_lock, sim_unlock, sim_unlock);
    const char *setting = getenv("FERRY_SIM_FAIL");
    if (!setting || !*setting)
        return;
    for (char *rest = strdupa(setting); rest;)
        failure_parse(strsep(&rest, ","));
}
