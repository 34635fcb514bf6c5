/* CPU devices. Each has memory of its own and its own copy of every image's globals, so a program
 * with a missing map goes wrong here as it would on a GPU. */
#include "crash.h"
#include "image.h"
#include "memory.h"
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static enum ferry_status probe(uint32_t *device_count)
{
    uint64_t count = 4;
    plugin_services->read_setting("FERRY_HOST_DEVICES", MAX_HOST_DEVICES, &count);
    if (count == 0)
        return FAIL(FERRY_UNSUPPORTED, "FERRY_HOST_DEVICES is 0");
    *device_count = (uint32_t)count;
    return FERRY_OK;
}

static enum ferry_status describe(uint32_t ordinal, struct ferry_device_info *info)
{
    *info = (struct ferry_device_info){
        .name = "the host CPU",
        .architecture = "x86_64",
        .traits =
            FERRY_DEVICE_IMMEDIATE | FERRY_DEVICE_SHARES_HOST_MEMORY | FERRY_DEVICE_UNIFIED_ADDRESS,
        .alignment = _Alignof(max_align_t),
        .memory_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE),
    };
    snprintf(info->uid, sizeof info->uid, "CPU-%u", ordinal);
    return FERRY_OK;
}

static enum ferry_status match_image(uint32_t ordinal, const void *bytes, size_t size,
                                     struct ferry_image_match *match)
{
    (void)ordinal;
    return image_match(bytes, size, match);
}

static enum ferry_status open_device(uint32_t ordinal, const struct ferry_device_options *options,
                                     struct ferry_device **result)
{
    struct ferry_device *device = malloc(sizeof *device);
    if (!device)
        return FAIL_NO_HOST_MEMORY();
    *device = (struct ferry_device){options->device_number, ordinal};
    crash_watch();
    *result = device;
    return FERRY_OK;
}

static void close_device(struct ferry_device *device)
{
    free(device);
}

static enum ferry_status find_variable(struct ferry_image *image, const char *name, void **address,
                                       size_t *size)
{
    const struct ferry_kernel *symbol = image_symbol(image, name);
    if (!symbol)
        return FERRY_NOT_FOUND;
    *address = symbol->code.address;
    *size = symbol->size;
    return FERRY_OK;
}

static enum ferry_status find_kernel(struct ferry_image *image, const char *name,
                                     struct ferry_kernel **kernel, struct ferry_kernel_info *info)
{
    struct ferry_kernel *symbol = image_symbol(image, name);
    if (!symbol || !range_holds(image->code, (uintptr_t)symbol->code.address))
        return FERRY_NOT_FOUND;
    *kernel = symbol;
    *info = (struct ferry_kernel_info){.max_threads_per_team = 1, .warp_size = 1};
    return FERRY_OK;
}

static void *image_address(struct ferry_image *image)
{
    return (void *)image->base;
}

/* Work is done as it is submitted, so all that a queue keeps is how long its kernels have taken. */
struct ferry_queue {
    struct pace_book paces;
};

static enum ferry_status create_queue(struct ferry_device *device, struct ferry_queue **result)
{
    (void)device;
    struct ferry_queue *queue = calloc(1, sizeof *queue);
    if (!queue)
        return FAIL_NO_HOST_MEMORY();
    *result = queue;
    return FERRY_OK;
}

static void destroy_queue(struct ferry_queue *queue)
{
    pace_book_free(&queue->paces);
    free(queue);
}

static enum ferry_status launch_kernel(struct ferry_queue *queue, const struct ferry_launch *launch)
{
    cpu_kernel_run(&launch->kernel->code, launch, &queue->paces);
    return FERRY_OK;
}

const struct ferry_plugin *ferry_plugin_entry(const struct ferry_services *services)
{
    static const struct ferry_plugin plugin = {
        .abi_version = FERRY_PLUGIN_ABI_VERSION,
        .struct_size = sizeof plugin,
        .name = "host",
        .probe = probe,
        .describe = describe,
        .match_image = match_image,
        .open_device = open_device,
        .close_device = close_device,
        .load_image = image_load,
        .unload_image = image_unload,
        .find_variable = find_variable,
        .find_kernel = find_kernel,
        .allocate = memory_allocate,
        .release = memory_release,
        .create_queue = create_queue,
        .destroy_queue = destroy_queue,
        .copy = memory_copy,
        .fill = memory_fill,
        .launch = launch_kernel,
        .image_address = image_address,
        .release_lazily = memory_release_lazily,
    };
    plugin_services = services;
    return &plugin;
}
