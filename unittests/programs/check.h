/* Checks for the end-to-end programs, which pass by exiting with status 0. For host code only. */
#ifndef FERRY_UNITTESTS_PROGRAMS_CHECK_H
#define FERRY_UNITTESTS_PROGRAMS_CHECK_H

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

static inline void check_equal(long long got, long long wanted, const char *text, const char *file,
                               int line)
{
    if (got == wanted)
        return;
    fprintf(stderr, "%s:%d: %s is %lld, not %lld\n", file, line, text, got, wanted);
    fflush(NULL);
    _Exit(3); /* the runtime's own errors exit with 1 */
}

#define CHECK_EQUAL(got, wanted) \
    check_equal((long long)(got), (long long)(wanted), #got, __FILE__, __LINE__)
#define CHECK(condition) check_equal(!!(condition), 1, #condition, __FILE__, __LINE__)

/* A macro, so that the region is compiled only into the programs that use it. */
#define CHECK_DEVICE_HAS_OWN_MEMORY()                            \
    do {                                                         \
        int on_host = 1, shared = 0;                             \
        _Pragma("omp target map(from: on_host) map(to: shared)") \
        {                                                        \
            on_host = omp_is_initial_device();                   \
            shared = 1;                                          \
        }                                                        \
        CHECK(!on_host && !shared);                              \
    } while (0)

static inline int is_present(const void *address)
{
    return omp_target_is_present(address, omp_get_default_device());
}

#endif
