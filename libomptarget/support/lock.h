/* A mutex that is held briefly, so a thread that finds it taken spins before it sleeps. glibc's
 * adaptive mutex does too, but unlike the plain one costs atomic operations even in a program with
 * one thread. A zeroed lock is free. */
#ifndef FERRY_SUPPORT_LOCK_H
#define FERRY_SUPPORT_LOCK_H

#include "support/basics.h"
#include <pthread.h>
#include <stdatomic.h>

struct lock {
    pthread_mutex_t mutex;
    atomic_bool is_taken; /* a hint, read without the mutex */
};

COLD void lock_stand_back(const struct lock *lock);

static inline void lock_take(struct lock *lock)
{
    if (unlikely(atomic_load_explicit(&lock->is_taken, memory_order_relaxed)))
        lock_stand_back(lock);
    pthread_mutex_lock(&lock->mutex);
    atomic_store_explicit(&lock->is_taken, true, memory_order_relaxed);
}

static inline void lock_release(struct lock *lock)
{
    atomic_store_explicit(&lock->is_taken, false, memory_order_relaxed);
    pthread_mutex_unlock(&lock->mutex);
}

static inline void lock_wait(struct lock *lock, pthread_cond_t *condition)
{
    atomic_store_explicit(&lock->is_taken, false, memory_order_relaxed);
    pthread_cond_wait(condition, &lock->mutex);
}

#endif
