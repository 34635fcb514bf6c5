/* Signals. Reading or waiting for one is what makes the work behind it run. */
#include "standin.h"

#include <pthread.h>
#include <stdlib.h>

struct handler {
    struct signal *signal;
    hsa_signal_condition_t condition;
    hsa_signal_value_t value;
    hsa_amd_signal_handler function;
    void *argument;
    TAILQ_ENTRY(handler) link;
};

static TAILQ_HEAD(, handler) handlers = TAILQ_HEAD_INITIALIZER(handlers);
static bool handler_thread_runs;

static bool satisfies(const struct signal *signal, hsa_signal_condition_t condition,
                      hsa_signal_value_t value)
{
    hsa_signal_value_t now = signal->base.value;
    return condition == HSA_SIGNAL_CONDITION_EQ   ? now == value
           : condition == HSA_SIGNAL_CONDITION_NE ? now != value
           : condition == HSA_SIGNAL_CONDITION_LT ? now < value
                                                  : now >= value;
}

static struct sim_work *producer_of(void *signal)
{
    return LIST_FIRST(&((struct signal *)signal)->base.producers);
}

struct signal *signal_create(hsa_signal_value_t value)
{
    struct signal *signal = sim_object_create("signal", sizeof *signal);
    signal->base.value = value;
    return signal;
}

hsa_status_t hsa_signal_create(hsa_signal_value_t initial_value, uint32_t num_consumers,
                               const hsa_agent_t *consumers, hsa_signal_t *signal)
{
    RUNTIME_CALL();
    if (num_consumers > 0 && !consumers)
        return REFUSE(INVALID_ARGUMENT, "the consumers are missing");
    *signal = (hsa_signal_t)HANDLE(signal_create(initial_value));
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_signal_create(hsa_signal_value_t initial_value, uint32_t num_consumers,
                                   const hsa_agent_t *consumers, uint64_t attributes,
                                   hsa_signal_t *signal)
{
    (void)attributes;
    return hsa_signal_create(initial_value, num_consumers, consumers, signal);
}

hsa_status_t hsa_signal_destroy(hsa_signal_t signal)
{
    RUNTIME_CALL();
    struct signal *self = OBJECT("signal", signal);
    if (self->base.waiters || producer_of(self) || self->handlers || self->doorbell_of)
        sim_violation("a signal was destroyed while it was in use");
    sim_object_destroy(self);
    return HSA_STATUS_SUCCESS;
}

static void signal_store(struct signal *signal, hsa_signal_value_t value)
{
    if (signal->doorbell_of) {
        queue_ring(signal->doorbell_of, (uint64_t)value);
        return;
    }
    if (value > signal->base.value && (signal->base.waiters || producer_of(signal)))
        sim_violation("a signal was reset while work still waited on it or was to complete it");
    signal->base.value = value;
    signal->wait = (struct sim_wait){0};
    signal->times = (hsa_amd_profiling_dispatch_time_t){0};
    sim_wake();
}

#define STORE(name)                                          \
    void name(hsa_signal_t signal, hsa_signal_value_t value) \
    {                                                        \
        SIM_CALL_THAT_CANNOT_FAIL();                         \
        signal_store(OBJECT("signal", signal), value);       \
    }
#define ADD(name, sign)                                                            \
    void name(hsa_signal_t signal, hsa_signal_value_t value)                       \
    {                                                                              \
        SIM_CALL_THAT_CANNOT_FAIL();                                               \
        ((struct signal *)OBJECT("signal", signal))->base.value += (sign) * value; \
        sim_wake();                                                                \
    }

STORE(hsa_signal_store_relaxed)
STORE(hsa_signal_store_screlease)
STORE(hsa_signal_silent_store_relaxed)
STORE(hsa_signal_silent_store_screlease)
ADD(hsa_signal_add_relaxed, 1)
ADD(hsa_signal_add_screlease, 1)
ADD(hsa_signal_subtract_relaxed, -1)
ADD(hsa_signal_subtract_screlease, -1)

static hsa_signal_value_t poll_end(struct signal *signal, bool is_over)
{
    if (is_over) {
        signal->wait = (struct sim_wait){0};
        signal->stuck_since_ns = 0;
    }
    return signal->base.value;
}

hsa_signal_value_t hsa_signal_load_scacquire(hsa_signal_t signal)
{
    SIM_CALL_THAT_CANNOT_FAIL();
    struct signal *self = OBJECT("signal", signal);
    sim_wait_join(&self->wait, &call);
    if (sim_wait_is_ripe(&self->wait) && producer_of(self))
        sim_work_poll(producer_of, self);
    else if (sim_wait_is_ripe(&self->wait) && self->base.value > 0)
        sim_work_advance(NULL); /* a handler may be what will complete it */
    return poll_end(self, self->base.value <= 0);
}

/* A wait may return with its condition unmet, and the first of each does. */
hsa_signal_value_t hsa_signal_wait_scacquire(hsa_signal_t signal, hsa_signal_condition_t condition,
                                             hsa_signal_value_t compare_value,
                                             uint64_t timeout_hint,
                                             hsa_wait_state_t wait_state_hint)
{
    SIM_CALL_THAT_CANNOT_FAIL();
    (void)wait_state_hint;
    struct signal *self = OBJECT("signal", signal);
    sim_wait_join(&self->wait, &call);
    uint64_t start = runtime_ticks();
    for (bool waits = self->wait.polls > 1; waits && !satisfies(self, condition, compare_value);
         waits = runtime_ticks() - start < timeout_hint)
        sim_work_await(producer_of(self), &self->stuck_since_ns);
    return poll_end(self, satisfies(self, condition, compare_value));
}

static struct handler *handler_ready(void)
{
    struct handler *handler = TAILQ_FIRST(&handlers);
    while (handler && !satisfies(handler->signal, handler->condition, handler->value))
        handler = TAILQ_NEXT(handler, link);
    return handler;
}

static void handler_call(struct handler *handler)
{
    hsa_signal_value_t value = handler->signal->base.value;
    /* The handler may free its signal's owner to destroy it. */
    handler->signal->handlers--;
    TAILQ_REMOVE(&handlers, handler, link);
    bool again;
    CALL_BACK(again, handler->function(value, handler->argument));
    if (again) {
        handler->signal->handlers++;
        TAILQ_INSERT_TAIL(&handlers, handler, link);
    } else {
        free(handler);
    }
}

/* Handlers run one at a time, on a thread that lasts while there are any. */
static void *handlers_serve(void *unused)
{
    sim_lock();
    while (!TAILQ_EMPTY(&handlers)) {
        if (handler_ready())
            handler_call(handler_ready());
        else
            sim_sleep();
    }
    handler_thread_runs = false;
    sim_unlock();
    return unused;
}

hsa_status_t hsa_amd_signal_async_handler(hsa_signal_t signal, hsa_signal_condition_t cond,
                                          hsa_signal_value_t value, hsa_amd_signal_handler handler,
                                          void *arg)
{
    RUNTIME_CALL();
    pthread_t thread;
    if (!handler_thread_runs &&
        (pthread_create(&thread, NULL, handlers_serve, NULL) || pthread_detach(thread)))
        return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
    handler_thread_runs = true;
    struct handler *added = sim_allocate(sizeof *added);
    *added = (struct handler){OBJECT("signal", signal), cond, value, handler, .argument = arg};
    added->signal->handlers++;
    TAILQ_INSERT_TAIL(&handlers, added, link);
    sim_wake();
    return HSA_STATUS_SUCCESS;
}

static hsa_status_t times_read(hsa_signal_t handle, uint64_t *start, uint64_t *end)
{
    const struct signal *signal = OBJECT("signal", handle);
    if (signal->times.end == 0)
        sim_violation("a signal has no times: its work is pending, or profiling was off");
    *start = signal->times.start;
    *end = signal->times.end;
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_profiling_get_dispatch_time(hsa_agent_t agent, hsa_signal_t signal,
                                                 hsa_amd_profiling_dispatch_time_t *time)
{
    RUNTIME_CALL();
    if (!agent_of(agent)->device)
        return REFUSE(INVALID_AGENT, "the agent is not a GPU");
    return times_read(signal, &time->start, &time->end);
}

hsa_status_t hsa_amd_profiling_get_async_copy_time(hsa_signal_t signal,
                                                   hsa_amd_profiling_async_copy_time_t *time)
{
    RUNTIME_CALL();
    return times_read(signal, &time->start, &time->end);
}
