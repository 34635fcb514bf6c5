/* Tells ThreadSanitizer, in a program that has it, how the runtime orders the program's threads. It
 * cannot see the atomics of a library that was built without it. */
#ifndef FERRY_ORDERING_H
#define FERRY_ORDERING_H

__attribute__((weak, visibility("default"))) void __tsan_acquire(void *address);
__attribute__((weak, visibility("default"))) void __tsan_release(void *address);

/* What the caller has done so far comes before whatever follows ferry_happens_after(address). */
static inline void ferry_happens_before(const volatile void *address)
{
    if (__builtin_expect(__tsan_release != 0, 0))
        __tsan_release((void *)address);
}

static inline void ferry_happens_after(const volatile void *address)
{
    if (__builtin_expect(__tsan_acquire != 0, 0))
        __tsan_acquire((void *)address);
}

#endif
