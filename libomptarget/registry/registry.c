#include "registry/registry.h"

#include "devices/requirements.h"
#include "registry/module.h"
#include "support/diagnostics.h"
#include "support/source.h"
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdlib.h>
#include <unistd.h>

struct registry registry = {
    .epoch = 1, .lock = PTHREAD_MUTEX_INITIALIZER, .module_loaded = PTHREAD_COND_INITIALIZER};

static atomic_bool exiting;

static void unlink_library(struct library **link)
{
    struct library *library = *link;
    *link = library->next;
    library->unregistered = true;
    if (library->indexed) {
        /* Another library may define the same inline function's regions, so start again. */
        index_clear(&registry.regions, NULL);
        for (struct library *other = registry.libraries; other; other = other->next)
            other->indexed = false;
    }
    atomic_fetch_add_explicit(&registry.epoch, 1, memory_order_release);
    pthread_cond_broadcast(&registry.module_loaded);
}

/* An exit handler may close a library, which is then not just retired but gone. */
static COLD void drop_closed_libraries(void)
{
    for (struct library **link = &registry.libraries; *link;) {
        if ((*link)->retired && !source_if_loaded((*link)->descriptor))
            unlink_library(link);
        else
            link = &(*link)->next;
    }
}

void registry_lock(void)
{
    pthread_mutex_lock(&registry.lock);
    if (unlikely(atomic_load_explicit(&exiting, memory_order_relaxed)))
        drop_closed_libraries();
}

void registry_unlock(void)
{
    pthread_mutex_unlock(&registry.lock);
}

void library_unpin(struct library *library)
{
    if (--library->pins == 0 && library->unregistered)
        free(library);
}

const char *descriptor_file(const struct __tgt_bin_desc *descriptor)
{
    /* Unlike dladdr this takes no lock. */
    struct dl_find_object object;
    if (_dl_find_object((void *)descriptor, &object) == 0 && object.dlfo_link_map->l_name[0])
        return object.dlfo_link_map->l_name;
    return program_invocation_name;
}

static enum ferry_status check_images(const struct __tgt_bin_desc *descriptor)
{
    if (descriptor->NumDeviceImages < 0 ||
        (descriptor->NumDeviceImages > 0 && !descriptor->DeviceImages))
        return fail(FERRY_INVALID, "its list of %d images is missing", descriptor->NumDeviceImages);
    for (int32_t i = 0; i < descriptor->NumDeviceImages; i++) {
        const struct __tgt_device_image *image = &descriptor->DeviceImages[i];
        if (!image->ImageStart || (uintptr_t)image->ImageEnd < (uintptr_t)image->ImageStart)
            return fail(FERRY_INVALID, "its image %d has impossible bounds", i);
    }
    return FERRY_OK;
}

static enum ferry_status append(struct library *library, const int64_t *flags,
                                const int64_t *flags_end)
{
    int64_t requirements = atomic_load(&registry.requirements);
    for (; flags && flags < flags_end; flags++)
        TRY(requirements_merge(&requirements, *flags));
    for (size_t i = 0; i < library->entries.count; i++) {
        struct entry entry = versions_entry(&library->entries, i);
        library->has_variables |= entry.kind == ENTRY_VARIABLE || entry.kind == ENTRY_FUNCTION;
        if (entry.kind == ENTRY_REQUIREMENTS)
            TRY(requirements_merge(&requirements, entry.requirements));
    }
    /* A unit with no clause says nothing, so a device may have been offered for one already. */
    for (int i = 0; i < registry.device_count; i++)
        if (requirements_check(requirements, registry.devices[i]->info) != FERRY_OK)
            return fail(FERRY_INVALID,
                        "%s, and code without that clause already has it as device %d; put the "
                        "clause in every file that offloads, or in none",
                        failure(), i);
    atomic_store(&registry.requirements, requirements);

    struct library **last = &registry.libraries;
    while (*last)
        last = &(*last)->next;
    *last = library;
    atomic_fetch_add_explicit(&registry.epoch, 1, memory_order_release);
    return FERRY_OK;
}

enum ferry_status registry_add(const struct __tgt_bin_desc *descriptor, const int64_t *flags_begin,
                               const int64_t *flags_end)
{
    struct entry_table entries;
    TRY(check_images(descriptor));
    TRY(versions_open_entries(descriptor->HostEntriesBegin, descriptor->HostEntriesEnd, &entries));
    for (int32_t i = 0; i < descriptor->NumDeviceImages; i++)
        plugins_prepare_for_exit(descriptor->DeviceImages[i].ImageStart,
                                 image_bytes(&descriptor->DeviceImages[i]));
    struct library *library = or_die(calloc(1, sizeof *library));
    library->descriptor = descriptor;
    library->entries = entries;

    registry_lock();
    enum ferry_status status = append(library, flags_begin, flags_end);
    registry_unlock();
    if (status != FERRY_OK)
        free(library);
    return status;
}

/* At exit, destructor functions and other threads may yet offload, so the library stays usable. */
void registry_remove(const struct __tgt_bin_desc *descriptor)
{
    struct module *modules[MAX_DEVICES];
    size_t count = 0;
    bool stays = atomic_load(&exiting);
    registry_lock();
    struct library **link = &registry.libraries;
    while (*link && ((*link)->descriptor != descriptor || (*link)->retired))
        link = &(*link)->next;
    struct library *library = *link;
    for (int i = 0; library && i < registry.device_count; i++)
        if (library->slots[i].module)
            modules[count++] = library->slots[i].module;
    if (library && stays) {
        library->retired = true;
    } else if (library) {
        library->pins++;
        unlink_library(link);
        library_unpin(library);
    }
    registry_unlock();

    for (size_t i = 0; i < count; i++) {
        if (stays)
            module_run_destructors(modules[i]);
        else
            module_unload(modules[i]);
    }
}

static void note_exit(void)
{
    atomic_store(&exiting, true);
}

static void note_main_thread_exit(void *unused)
{
    (void)unused;
    note_exit();
}

static void add_exit_handler(void)
{
    if (atexit(note_exit) != 0)
        or_die(NULL);
}

void registry_watch_for_exit(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, add_exit_handler);
}

bool registry_is_exiting(void)
{
    return atomic_load(&exiting);
}

static void lock_for_fork(void)
{
    registry_lock();
    for (int i = 0; i < registry.device_count; i++)
        device_lock(registry.devices[i]);
}

static void unlock_in_parent(void)
{
    for (int i = 0; i < registry.device_count; i++)
        device_unlock(registry.devices[i]);
    registry_unlock();
}

static void reset_in_child(void)
{
    for (int i = 0; i < registry.device_count; i++) {
        device_after_fork(registry.devices[i]);
        for (struct library *library = registry.libraries; library; library = library->next)
            library->slots[i].loading = false;
    }
    registry.module_loaded = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    registry_unlock();
}

extern int __cxa_thread_atexit_impl(void (*destructor)(void *), void *argument, void *dso_symbol);

__attribute__((constructor)) static void watch_process(void)
{
    pthread_atfork(lock_for_fork, unlock_in_parent, reset_in_child);
    /* exit() runs the calling thread's destructors before any atexit handler, even one that a
     * library registers after ours. The main thread's run at no other time. */
    if (gettid() == getpid())
        __cxa_thread_atexit_impl(note_main_thread_exit, NULL, &registry);
}
