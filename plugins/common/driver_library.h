/* A GPU vendor's library: finding it, its symbols, and whether it can still be used. */
#ifndef FERRY_PLUGINS_COMMON_DRIVER_LIBRARY_H
#define FERRY_PLUGINS_COMMON_DRIVER_LIBRARY_H

#include "common/support.h"

struct driver_symbol {
    const char *name;
    size_t offset; /* of its pointer in the driver's table */
    bool optional;
};

struct driver_library {
    const char *file;
    /* Where the vendor installs it, which the loader's usual search may not cover: a variable that
     * names the installation, and its default. Both may be NULL. */
    const char *root_variable;
    const char *usual_root;
    const char *oldest_version; /* named when a symbol is missing */
    const struct driver_symbol *symbols;
    size_t symbol_count;
    void *table;
    /* Starts the driver, with the table filled. It may be called again. */
    enum ferry_status (*start)(void);
};

/* Each plugin defines one. */
extern const struct driver_library driver_library;

/* Loads the library and starts it. Threads may race here, and none holds a lock in the loader. */
enum ferry_status driver_start(void);

/* For the plugin's operations of the same names. */
void driver_prepare_for_exit(void);
const char *driver_file(void);

/* Set in a child forked after the driver was started. A GPU driver's state does not survive a fork,
 * and using what is left of it can hang the child or disturb the parent. */
extern bool driver_lost_by_fork;

static inline enum ferry_status driver_fail_after_fork(void)
{
    return FAIL(FERRY_DEVICE_ERROR,
                "this process was forked after its parent had started the GPU driver, which does "
                "not survive a fork; fork before the first use of a device, or exec in the child");
}

/* False in a forked child, and once the driver's exit handlers are due. */
bool driver_allows_cleanup(void);

#endif
