#include "common/driver_library.h"

#include "common/exit_order.h"
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool driver_lost_by_fork;
static atomic_bool exiting;
/* Never closed: drivers start threads and register exit handlers. */
static void *_Atomic loaded;

static void note_fork(void)
{
    driver_lost_by_fork = true;
}

static void note_exit(void)
{
    exiting = true;
    exit_order_run_held();
}

bool driver_allows_cleanup(void)
{
    return !driver_lost_by_fork && !exiting;
}

static void *open_in(const char *folder, size_t length, const char *subfolder)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s%s/%s", (int)length, folder, subfolder, driver_library.file);
    return length > 0 ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : NULL;
}

static void *open_under_root(const char *root)
{
    return root ? open_in(root, strlen(root), "/lib") : NULL;
}

static void *open_on_library_path(void)
{
    void *handle = NULL;
    for (const char *rest = secure_getenv("LD_LIBRARY_PATH"); rest && *rest && !handle;) {
        size_t length = strcspn(rest, ":;");
        handle = open_in(rest, length, "");
        rest += length + (rest[length] != '\0');
    }
    return handle;
}

/* A copy that the program has loaded comes first, since two would fight over the GPU. Then come the
 * user's choices and the vendor's own folder, and only last the system's copy, which tends to be
 * years older. */
static void *open_library(void)
{
    void *handle = dlopen(driver_library.file, RTLD_NOW | RTLD_LOCAL | RTLD_NOLOAD);
    if (!handle && driver_library.root_variable) {
        handle = open_under_root(secure_getenv(driver_library.root_variable));
        handle = handle ? handle : open_on_library_path();
        handle = handle ? handle : open_under_root(driver_library.usual_root);
    }
    return handle ? handle : dlopen(driver_library.file, RTLD_NOW | RTLD_LOCAL);
}

/* *is_first is set for the one caller that should arrange the order at exit. */
static enum ferry_status load(bool *is_first)
{
    void *handle = loaded, *none = NULL;
    if (!handle)
        handle = open_library();
    if (!handle)
        return FAIL(FERRY_UNSUPPORTED, "%s", dlerror());
    *is_first = atomic_compare_exchange_strong(&loaded, &none, handle);
    return FERRY_OK;
}

/* Exit handlers run newest first. A driver registers its own as it starts, so one that starts at
 * the first construct would shut down before static objects are destroyed, and these may offload.
 * So its handlers are held back, and run from here. Failing that, the driver has to start now. */
void driver_prepare_for_exit(void)
{
    bool is_first = false;
    if (load(&is_first) != FERRY_OK || !is_first)
        return;
    if (!exit_order_hold_handlers_of(loaded))
        (void)driver_start();
    (void)atexit(note_exit);
}

const char *driver_file(void)
{
    struct link_map *object;
    return loaded && dlinfo(loaded, RTLD_DI_LINKMAP, (void *)&object) == 0 ? object->l_name : NULL;
}

static void publish_table(void *const *addresses)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static bool is_published;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; !is_published && i < driver_library.symbol_count; i++)
        memcpy((char *)driver_library.table + driver_library.symbols[i].offset, &addresses[i],
               sizeof(void *));
    is_published = true;
    pthread_mutex_unlock(&lock);
}

enum ferry_status driver_start(void)
{
    if (driver_lost_by_fork)
        return driver_fail_after_fork();
    bool is_first;
    TRY(load(&is_first));

    void *addresses[driver_library.symbol_count];
    for (size_t i = 0; i < driver_library.symbol_count; i++) {
        const struct driver_symbol *symbol = &driver_library.symbols[i];
        addresses[i] = dlsym(loaded, symbol->name);
        if (!addresses[i] && !symbol->optional)
            return FAIL(FERRY_UNSUPPORTED, "%s lacks %s; install %s or later", driver_file(),
                        symbol->name, driver_library.oldest_version);
    }
    /* Ahead of the lock, so that no child can inherit that lock held and then wait for it. */
    if (pthread_atfork(NULL, NULL, note_fork) != 0)
        return FAIL_NO_HOST_MEMORY();
    publish_table(addresses);
    enum ferry_status status = driver_library.start();
    if (is_first)
        (void)atexit(note_exit);
    return status;
}
