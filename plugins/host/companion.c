#include "companion.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>

/* Waking a sleeping thread takes longer than a short kernel does. */
enum { YIELDS_BEFORE_SLEEP = 200 };

struct companion {
    pthread_t thread;
    sem_t start;
    sem_t done;
    companion_job *job; /* NULL asks it to end */
    const struct ferry_launch *launch;
};

static pthread_key_t own_companion;

static void await(sem_t *event)
{
    for (int i = 0; i < YIELDS_BEFORE_SLEEP; i++) {
        if (sem_trywait(event) == 0)
            return;
        sched_yield();
    }
    while (sem_wait(event) != 0 && errno == EINTR)
        continue;
}

static void *serve(void *argument)
{
    struct companion *companion = argument;
    for (await(&companion->start); companion->job; await(&companion->start)) {
        companion->job(companion->launch);
        sem_post(&companion->done);
    }
    free(companion);
    return NULL;
}

/* Does not wait: libomp may be ending this thread while it holds a lock that the companion's own
 * end needs. */
static void dismiss(void *argument)
{
    struct companion *companion = argument;
    companion->job = NULL;
    sem_post(&companion->start);
}

static void forget_after_fork(void)
{
    free(pthread_getspecific(own_companion));
    pthread_setspecific(own_companion, NULL);
}

__attribute__((constructor)) static void watch_threads(void)
{
    pthread_key_create(&own_companion, dismiss);
    pthread_atfork(NULL, NULL, forget_after_fork);
}

/* The caller's stack is as large as OMP_STACKSIZE asks, if libomp started it. */
static void inherit_stack_size(pthread_attr_t *attributes)
{
    enum { MOST_BYTES = 1 << 30 }; /* the main thread's may be unlimited */
    pthread_attr_t own;
    size_t own_bytes, usual_bytes;
    if (pthread_getattr_np(pthread_self(), &own) != 0)
        return;
    pthread_attr_getstacksize(&own, &own_bytes);
    pthread_attr_getstacksize(attributes, &usual_bytes);
    if (own_bytes > usual_bytes)
        pthread_attr_setstacksize(attributes, own_bytes < MOST_BYTES ? own_bytes : MOST_BYTES);
    pthread_attr_destroy(&own);
}

static enum ferry_status companion_create(struct companion **result)
{
    struct companion *companion = calloc(1, sizeof *companion);
    if (!companion)
        return FAIL_NO_HOST_MEMORY();
    sem_init(&companion->start, 0, 0);
    sem_init(&companion->done, 0, 0);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    inherit_stack_size(&attributes);
    int error = pthread_create(&companion->thread, &attributes, serve, companion);
    pthread_attr_destroy(&attributes);
    if (error) {
        free(companion);
        return FAIL(FERRY_DEVICE_ERROR, "cannot start a thread for the region: %s",
                    strerror(error));
    }
    pthread_setspecific(own_companion, companion);
    *result = companion;
    return FERRY_OK;
}

enum ferry_status companion_run(companion_job *job, const struct ferry_launch *launch)
{
    struct companion *companion = pthread_getspecific(own_companion);
    if (!companion)
        TRY(companion_create(&companion));
    companion->job = job;
    companion->launch = launch;
    sem_post(&companion->start);
    await(&companion->done);
    return FERRY_OK;
}
