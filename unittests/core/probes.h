/* Stand-ins for the heap's and the mutex's entry points, which watch the calling thread only. */
#ifndef FERRY_UNITTESTS_CORE_PROBES_H
#define FERRY_UNITTESTS_CORE_PROBES_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct probes {
    uint64_t allocations;
    uint64_t failing_allocation; /* the value of `allocations` that is refused; 0 for none */
    uint64_t locks;
    void (*before_lock)(void);
};

struct probes *thread_probes(void);

/* In use by the whole process. */
size_t heap_bytes(void);
/* Resident memory, which leaves out the untouched padding of aligned blocks. Under a sanitizer,
 * which adds memory of its own, the same as heap_bytes. */
size_t occupied_bytes(void);
int counts_untouched_memory(void);

#ifdef __cplusplus
}
#endif
#endif
