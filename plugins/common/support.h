/* What every GPU plugin needs: the core's services, a driver's symbols, and knowledge of forks. */
#ifndef FERRY_PLUGINS_COMMON_SUPPORT_H
#define FERRY_PLUGINS_COMMON_SUPPORT_H

#include <ferry/plugin.h>

#include <stdatomic.h>

/* Returns from the calling function unless `operation` gives FERRY_OK. */
#define TRY(operation)                         \
    do {                                       \
        enum ferry_status tried = (operation); \
        if (tried != FERRY_OK)                 \
            return tried;                      \
    } while (0)

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

extern const struct ferry_services *_Atomic plugin_services;

/* Records a message and evaluates to `status`, in a form that static analysis can follow. */
#define FAIL(status, ...) (plugin_services->fail(status, __VA_ARGS__), (enum ferry_status)(status))
#define FAIL_NO_HOST_MEMORY() FAIL(FERRY_OUT_OF_MEMORY, "the host is out of memory")

/* Ends the message for a kernel's illegal memory access. */
#define FAULT_ADVICE                                                             \
    "; check that everything it reaches through a pointer is mapped, and raise " \
    "LIBOMPTARGET_STACK_SIZE if it recurses"

struct driver_symbol {
    const char *name;
    size_t offset; /* of its pointer in the driver's table */
    bool optional;
};

struct driver_library {
    const char *file;
    const char *oldest_version; /* named when a symbol is missing */
    const struct driver_symbol *symbols;
    size_t symbol_count;
    void *table;
    bool loaded;
};

/* Fills the table, once. Threads may race here, and none holds a lock while in the loader. */
enum ferry_status driver_library_load(struct driver_library *library);

/* Set in a child forked after the driver was loaded. A GPU driver's state does not survive a fork,
 * and using what is left of it can hang the child or disturb the parent. */
extern bool driver_lost_by_fork;

static inline enum ferry_status driver_fail_after_fork(void)
{
    return FAIL(FERRY_DEVICE_ERROR,
                "this process was forked after its parent had started the GPU driver, which does "
                "not survive a fork; fork before the first use of a device, or exec in the child");
}

/* False in a forked child, and once the process is exiting. A driver loaded at first use registers
 * its exit handlers late, so they have run by the time the program unregisters its images. */
bool driver_allows_cleanup(void);

/* Behind malloc in kernels, when the user sets no size. */
uint64_t default_heap_bytes(uint64_t memory_bytes);

uint64_t monotonic_ns(void);

#endif
