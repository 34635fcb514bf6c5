/* One offload device as the core sees it. Devices are never freed or renumbered. */
#ifndef FERRY_DEVICES_DEVICE_H
#define FERRY_DEVICES_DEVICE_H

#include "devices/plugins.h"
#include "mapping/table.h"
#include "support/settings.h"
#include <ferry/processor.h>
#include <pthread.h>

enum { MAX_DEVICES = 128, MEMORY_KINDS = FERRY_MEMORY_MANAGED + 1 };

struct lane;

struct device {
    const struct plugin *plugin;
    const struct ferry_plugin *operations;
    const struct ferry_device_info *info;
    uint32_t ordinal; /* within the plugin */
    int number;
    /* The registry's epoch when the device was last open with every variable loaded. */
    _Atomic uint64_t ready_epoch;
    _Atomic(struct ferry_device *) handle; /* NULL until first use */
    atomic_bool forked;                    /* open before a fork, and not yet used in this child */
    atomic_bool contended;                 /* a construct has had to wait for another */
    atomic_bool has_pinned_memory;
    atomic_uint deferred_regions;
    struct device *next_host_memory_user;

    /* The lock guards all that follows. Its holder calls no tool, dlopen or user code. */
    _Alignas(64) pthread_mutex_t lock;
    atomic_bool is_locked;  /* a hint, read without the lock */
    pthread_cond_t settled; /* a mapping's owner or copy has finished */
    unsigned waiters;
    struct table table;
    struct index locked_ranges; /* host memory that the program has pinned */
    struct lane *idle_lanes;
    struct pool pools[MEMORY_KINDS];
};

/* Memory that is reused from one construct to the next. A zeroed buffer is empty, and for device
 * memory. */
struct device_buffer {
    enum ferry_memory_kind kind;
    struct block block;
    size_t bytes;
};

struct device *device_create(const struct plugin *plugin, uint32_t ordinal, int number);

/* Does nothing if the device is open. The caller must hold no lock. */
MUST_CHECK enum ferry_status device_open(struct device *device, bool unified_shared_memory);

static inline struct ferry_device *device_handle(const struct device *device)
{
    return atomic_load_explicit(&device->handle, memory_order_acquire);
}

static inline bool device_is_immediate(const struct device *device)
{
    return device->info->traits & FERRY_DEVICE_IMMEDIATE;
}

/* Must come before a thread's operations on an open device. */
MUST_CHECK static inline enum ferry_status device_activate(const struct device *device)
{
    if (device_is_immediate(device) || !device->operations->activate)
        return FERRY_OK;
    return device->operations->activate(device_handle(device));
}

/* The lock is held briefly, so a thread that finds it taken spins before it sleeps. glibc's
 * adaptive mutex does too, but unlike the plain one costs atomic operations even in a program with
 * one thread. */
static inline void device_lock(struct device *device)
{
    enum { SPINS = 200 };
    for (int i = 0; i < SPINS && atomic_load_explicit(&device->is_locked, memory_order_relaxed);
         i++)
        ferry_relax();
    pthread_mutex_lock(&device->lock);
    atomic_store_explicit(&device->is_locked, true, memory_order_relaxed);
}

static inline void device_unlock(struct device *device)
{
    atomic_store_explicit(&device->is_locked, false, memory_order_relaxed);
    pthread_mutex_unlock(&device->lock);
}

/* Both need the lock. A thread must own no mapping while it waits. */
COLD void device_wait(struct device *device);
void device_wake(struct device *device);

/* Called in a forked child, where the forking thread holds the lock. */
void device_after_fork(struct device *device);

/* The rest take the lock themselves. */

MUST_CHECK enum ferry_status device_allocate(struct device *device, enum ferry_memory_kind kind,
                                             size_t bytes, void **address);
MUST_CHECK enum ferry_status device_free(struct device *device, enum ferry_memory_kind kind,
                                         void *address);
void device_trim(struct device *device);

/* Gives back what this device's pools keep unused, and what the CPU devices' do. */
COLD void device_relieve(struct device *device);

/* For the loop round anything that may need memory, the driver's own included. After the first
 * failure for lack of it, this makes what room it can and answers true. */
static inline bool device_should_retry(struct device *device, enum ferry_status status,
                                       bool *has_retried)
{
    if (likely(status != FERRY_OUT_OF_MEMORY) || *has_retried)
        return false;
    device_relieve(device);
    return *has_retried = true;
}

/* The result of `call`, made a second time if device_should_retry says so. */
#define WITH_ROOM(device, call)                                     \
    __extension__({                                                 \
        enum ferry_status attempt;                                  \
        bool has_retried = false;                                   \
        do                                                          \
            attempt = (call);                                       \
        while (device_should_retry(device, attempt, &has_retried)); \
        attempt;                                                    \
    })

/* Replaces the buffer by a larger one, aligned to POOL_MAX_ALIGNMENT. Its contents are lost. */
MUST_CHECK enum ferry_status device_buffer_grow(struct device *device, struct device_buffer *buffer,
                                                size_t bytes);
void device_buffer_free(struct device *device, struct device_buffer *buffer);

#endif
