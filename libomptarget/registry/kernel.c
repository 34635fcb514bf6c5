#include "registry/kernel.h"

#include "registry/environment.h"
#include "support/diagnostics.h"
#include <dlfcn.h>

static bool in_same_object(const void *a, const void *b)
{
    struct dl_find_object first, second;
    return _dl_find_object((void *)a, &first) == 0 && _dl_find_object((void *)b, &second) == 0 &&
           first.dlfo_link_map == second.dlfo_link_map;
}

/* Libraries that share an inline function share its regions' ids. The kernel that runs is from the
 * library whose definition the dynamic linker chose. */
static void index_regions(struct library *library)
{
    for (size_t i = 0; i < library->entries.count; i++) {
        struct entry entry = versions_entry(&library->entries, i);
        if (entry.kind != ENTRY_KERNEL)
            continue;
        void *record = (void *)(library->entries.records + i * library->entries.record_bytes);
        void **other = index_find(&registry.regions, (uintptr_t)entry.address);
        if (!other)
            index_insert(&registry.regions, (uintptr_t)entry.address, record);
        else if (in_same_object(entry.address, library->descriptor))
            *other = record;
    }
    library->indexed = true;
}

static struct library *find_library(const void *region, const char **name)
{
    for (struct library *library = registry.libraries; library; library = library->next)
        if (!library->indexed)
            index_regions(library);
    void **record = index_find(&registry.regions, (uintptr_t)region);
    for (struct library *library = registry.libraries; record && library; library = library->next) {
        const struct entry_table *entries = &library->entries;
        size_t i = ((uintptr_t)*record - (uintptr_t)entries->records) / entries->record_bytes;
        if (i < entries->count) {
            *name = versions_entry(entries, i).name;
            return library;
        }
    }
    return NULL;
}

static enum ferry_status describe(struct kernel *kernel, struct queue *queue)
{
    enum ferry_status status =
        WITH_ROOM(queue->device, queue->operations->find_kernel(kernel->module->image, kernel->name,
                                                                &kernel->handle, &kernel->info));
    if (status == FERRY_NOT_FOUND)
        return fail(FERRY_INVALID,
                    "the device image has no kernel called %s; rebuild the program "
                    "with the same source and flags for host and device",
                    kernel->name);
    if (status != FERRY_OK)
        return fail(FERRY_INVALID, "cannot load the kernel: %s", failure());
    if (!(queue->device->info->traits & FERRY_DEVICE_GRID))
        return FERRY_OK;
    return environment_read_kernel(kernel, queue);
}

static enum ferry_status find_in_module(struct module *module, const void *region, const char *name,
                                        struct queue *queue, const struct kernel **result)
{
    if (!index_find(&module->kernels, (uintptr_t)region)) {
        struct kernel *kernel = or_die(calloc(1, sizeof *kernel));
        kernel->module = module;
        kernel->name = name;
        registry_unlock();
        enum ferry_status status = describe(kernel, queue);
        registry_lock();
        if (status == FERRY_OK && !index_find(&module->kernels, (uintptr_t)region))
            index_insert(&module->kernels, (uintptr_t)region, kernel);
        else
            free(kernel);
        TRY(status);
    }
    *result = *index_find(&module->kernels, (uintptr_t)region);
    return FERRY_OK;
}

enum ferry_status kernel_find(const void *region, struct queue *queue, const struct kernel **kernel)
{
    registry_lock();
    const char *name = NULL;
    struct library *library = find_library(region, &name);
    if (!library) {
        registry_unlock();
        return fail(FERRY_UNSUPPORTED, "no registered library has device code for it; link with "
                                       "the same offload flags as for compiling");
    }
    library->pins++;
    struct module *module = NULL;
    enum ferry_status status = module_obtain(library, queue, &module);
    if (status == FERRY_OK)
        status = find_in_module(module, region, name, queue, kernel);
    library_unpin(library);
    registry_unlock();
    return status;
}
