/* The libraries that have registered device code, and the devices on offer for them.
 *
 * The registry's lock guards every field here. It is taken before any device's lock, and is never
 * held across dlopen, dlclose or a tool's callback. */
#ifndef FERRY_REGISTRY_REGISTRY_H
#define FERRY_REGISTRY_REGISTRY_H

#include "compilers/versions.h"
#include "devices/device.h"

struct module;

/* The program itself, or a shared library. */
struct library {
    struct library *next;
    const struct __tgt_bin_desc *descriptor; /* only its first four fields may be read */
    struct entry_table entries;
    bool has_variables;
    bool examined;     /* devices have been offered for its images */
    bool indexed;      /* its kernels are in `regions` */
    bool retired;      /* unregistered by the process's exit, so still usable */
    bool unregistered; /* its memory may be gone */
    unsigned pins;     /* threads that will look at this record again after unlocking */
    struct module_slot {
        struct module *module;
        bool loading;
        pthread_t loader;
    } slots[MAX_DEVICES];
};

struct registry {
    /* Changes whenever a library comes or goes. Read without the lock, to trust what was cached. */
    _Atomic uint64_t epoch;
    _Atomic int64_t requirements;
    /* Devices are only ever appended, so these too are read without the lock. */
    _Atomic uint64_t offered_epoch;
    atomic_int device_count;
    struct device *devices[MAX_DEVICES];

    pthread_mutex_t lock;
    pthread_cond_t module_loaded;
    struct library *libraries; /* in the order registered */
    struct index regions;      /* a region's id -> its record in some library's entries */
};

extern struct registry registry;

static inline uint64_t registry_epoch(void)
{
    return atomic_load_explicit(&registry.epoch, memory_order_acquire);
}

static inline bool registry_requires_shared_memory(void)
{
    return atomic_load_explicit(&registry.requirements, memory_order_relaxed) &
           OMP_REQ_UNIFIED_SHARED_MEMORY;
}

void registry_lock(void);
void registry_unlock(void);

/* Only records the library. The flag words may be empty. */
MUST_CHECK enum ferry_status registry_add(const struct __tgt_bin_desc *descriptor,
                                          const int64_t *flags_begin, const int64_t *flags_end);
void registry_remove(const struct __tgt_bin_desc *descriptor);

/* Called when the runtime is first used, to be told of an exit before the libraries unregister. */
void registry_watch_for_exit(void);
bool registry_is_exiting(void);

/* Needs the lock. May free the record. */
void library_unpin(struct library *library);

/* The file that holds a descriptor, for messages. */
const char *descriptor_file(const struct __tgt_bin_desc *descriptor);

static inline size_t image_bytes(const struct __tgt_device_image *image)
{
    return (size_t)((const char *)image->ImageEnd - (const char *)image->ImageStart);
}

#endif
