#include "common/support.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

const struct ferry_services *_Atomic plugin_services;
bool driver_lost_by_fork;

static void note_fork(void)
{
    driver_lost_by_fork = true;
}

static atomic_bool exiting;

static void note_exit(void)
{
    exiting = true;
}

bool driver_allows_cleanup(void)
{
    return !driver_lost_by_fork && !exiting;
}

static void publish_table(struct driver_library *library, void *const *addresses)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    if (!library->loaded) {
        for (size_t i = 0; i < library->symbol_count; i++)
            memcpy((char *)library->table + library->symbols[i].offset, &addresses[i],
                   sizeof(void *));
        library->loaded = true;
    }
    pthread_mutex_unlock(&lock);
}

enum ferry_status driver_library_load(struct driver_library *library)
{
    if (driver_lost_by_fork)
        return driver_fail_after_fork();
    /* Never closed: drivers start threads and register exit handlers. */
    void *handle = dlopen(library->file, RTLD_NOW | RTLD_LOCAL);
    if (!handle)
        return FAIL(FERRY_UNSUPPORTED, "%s", dlerror());

    void *addresses[library->symbol_count];
    for (size_t i = 0; i < library->symbol_count; i++) {
        const struct driver_symbol *symbol = &library->symbols[i];
        addresses[i] = dlsym(handle, symbol->name);
        if (!addresses[i] && !symbol->optional)
            return FAIL(FERRY_UNSUPPORTED, "%s lacks %s; install %s or later", library->file,
                        symbol->name, library->oldest_version);
    }
    /* Ahead of the lock, so that no child can inherit that lock held and then wait for it. */
    if (pthread_atfork(NULL, NULL, note_fork) != 0 || atexit(note_exit) != 0)
        return FAIL_NO_HOST_MEMORY();
    publish_table(library, addresses);
    return FERRY_OK;
}

uint64_t default_heap_bytes(uint64_t memory_bytes)
{
    const uint64_t most = 256 << 20, share = memory_bytes / 64;
    return share < most ? share : most;
}

uint64_t monotonic_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}
