#include "common/host_locks.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>

struct host_lock {
    void *address;
    size_t bytes;
    void *view;
    size_t users;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static void *locks; /* a search tree */

static int compare_addresses(const void *left, const void *right)
{
    uintptr_t a = (uintptr_t)((const struct host_lock *)left)->address;
    uintptr_t b = (uintptr_t)((const struct host_lock *)right)->address;
    return (a > b) - (a < b);
}

static struct host_lock *find(void *address)
{
    struct host_lock **found =
        tfind(&(struct host_lock){.address = address}, &locks, compare_addresses);
    return found ? *found : NULL;
}

static void forget(struct host_lock *lock)
{
    tdelete(lock, &locks, compare_addresses);
    free(lock);
}

static enum ferry_status acquire(void *address, size_t bytes, pin_function *pin, void **view)
{
    struct host_lock *lock = find(address);
    if (lock && bytes > lock->bytes)
        return FAIL(FERRY_INVALID, "the first %zu bytes at %p are locked already", lock->bytes,
                    address);
    if (!lock) {
        lock = malloc(sizeof *lock);
        if (!lock)
            return FAIL_NO_HOST_MEMORY();
        *lock = (struct host_lock){.address = address, .bytes = bytes};
        enum ferry_status status = tsearch(lock, &locks, compare_addresses)
                                       ? pin(address, bytes, &lock->view)
                                       : FAIL_NO_HOST_MEMORY();
        if (status != FERRY_OK) {
            forget(lock);
            return status;
        }
    }
    lock->users++;
    *view = lock->view;
    return FERRY_OK;
}

enum ferry_status host_lock_acquire(void *address, size_t bytes, pin_function *pin, void **view)
{
    pthread_mutex_lock(&mutex);
    enum ferry_status status = acquire(address, bytes, pin, view);
    pthread_mutex_unlock(&mutex);
    return status;
}

void host_lock_release(void *address, void (*unpin)(void *address))
{
    pthread_mutex_lock(&mutex);
    struct host_lock *lock = find(address);
    if (lock && --lock->users == 0) {
        unpin(address);
        forget(lock);
    }
    pthread_mutex_unlock(&mutex);
}
