/* The program's own definitions win over the C library's in every library, so the tests watch the
 * libomptarget.so that ships. This file is never instrumented: it runs before a sanitizer starts.
 */
#include "probes.h"

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef UNDER_SANITIZER
#define REAL(name) __interceptor_##name
extern size_t __sanitizer_get_current_allocated_bytes(void);
#else
#define REAL(name) __libc_##name
#endif

extern void *REAL(malloc)(size_t bytes);
extern void *REAL(calloc)(size_t count, size_t bytes);
extern void *REAL(realloc)(void *block, size_t bytes);
extern void *REAL(memalign)(size_t alignment, size_t bytes);
/* ThreadSanitizer has this; AddressSanitizer leaves mutexes alone. */
extern __typeof__(pthread_mutex_lock) __interceptor_pthread_mutex_lock __attribute__((weak));

static _Thread_local struct probes probes;

struct probes *thread_probes(void)
{
    return &probes;
}

size_t heap_bytes(void)
{
#ifdef UNDER_SANITIZER
    return __sanitizer_get_current_allocated_bytes();
#else
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
#endif
}

size_t occupied_bytes(void)
{
#ifdef UNDER_SANITIZER
    return heap_bytes();
#else
    malloc_trim(0);
    char text[128] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file || !fgets(text, sizeof text, file))
        abort();
    fclose(file);
    return strtoul(text + strcspn(text, " "), NULL, 10) * (size_t)getpagesize();
#endif
}

int counts_untouched_memory(void)
{
#ifdef UNDER_SANITIZER
    return true;
#else
    return false;
#endif
}

static bool may_allocate(void)
{
    if (++probes.allocations != probes.failing_allocation)
        return true;
    errno = ENOMEM;
    return false;
}

#pragma GCC visibility push(default)

void *malloc(size_t size)
{
    return may_allocate() ? REAL(malloc)(size) : NULL;
}

void *calloc(size_t nmemb, size_t size)
{
    return may_allocate() ? REAL(calloc)(nmemb, size) : NULL;
}

void *realloc(void *ptr, size_t size)
{
    return may_allocate() ? REAL(realloc)(ptr, size) : NULL;
}

void *aligned_alloc(size_t alignment, size_t size)
{
    return may_allocate() ? REAL(memalign)(alignment, size) : NULL;
}

int pthread_mutex_lock(pthread_mutex_t *mutex)
{
    probes.locks++;
    if (probes.before_lock)
        probes.before_lock();
    if (__interceptor_pthread_mutex_lock)
        return __interceptor_pthread_mutex_lock(mutex);
    static __typeof__(pthread_mutex_lock) *_Atomic next;
    if (!next)
        next = dlsym(RTLD_NEXT, "pthread_mutex_lock");
    return next(mutex);
}
