/* A complete device plugin, built against Ferry's installed header alone.
 *
 * Its one device runs CPU images, and puts an unreadable page after every allocation, so a kernel
 * that runs past the end of a mapped array stops there and then. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <ferry/plugin.h>

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { ALIGNMENT = 16, MOST_ARGUMENTS = 16 };

struct ferry_image {
    void *library;
    int file; /* stays open, because the loader knows libraries by their path */
};

static const struct ferry_services *core;

/* The device and its queues have no state, but the core needs handles for them. */
static char stateless;

static enum ferry_status probe(uint32_t *device_count)
{
    *device_count = 1;
    return FERRY_OK;
}

static enum ferry_status describe(uint32_t ordinal, struct ferry_device_info *info)
{
    (void)ordinal;
    *info = (struct ferry_device_info){
        .name = "CPU with guard pages",
        .architecture = "cpu",
        .uid = "guard-0",
        .traits = FERRY_DEVICE_IMMEDIATE,
        .alignment = ALIGNMENT,
        .memory_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * getpagesize(),
    };
    return FERRY_OK;
}

static enum ferry_status match_image(uint32_t ordinal, const void *bytes, size_t size,
                                     struct ferry_image_match *match)
{
    (void)ordinal;
    Elf64_Ehdr header = {0};
    memcpy(&header, bytes, size < sizeof header ? size : sizeof header);
    bool ours = memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_machine == EM_X86_64;
    *match = ours ? (struct ferry_image_match){1, "cpu"} : (struct ferry_image_match){0, ""};
    return FERRY_OK;
}

static enum ferry_status open_device(uint32_t ordinal, const struct ferry_device_options *options,
                                     struct ferry_device **device)
{
    (void)ordinal, (void)options;
    *device = (struct ferry_device *)&stateless;
    return FERRY_OK;
}

static void close_device(struct ferry_device *device)
{
    (void)device;
}

static enum ferry_status load_image(struct ferry_device *device, const void *bytes, size_t size,
                                    struct ferry_image **image)
{
    (void)device;
    struct ferry_image *loaded = malloc(sizeof *loaded);
    if (!loaded)
        return core->fail(FERRY_OUT_OF_MEMORY, "no memory for an image");

    const char *problem = "cannot copy the image to a file in memory";
    loaded->file = memfd_create("image", MFD_CLOEXEC);
    if (loaded->file >= 0 && write(loaded->file, bytes, size) == (ssize_t)size) {
        char path[32];
        snprintf(path, sizeof path, "/dev/fd/%d", loaded->file);
        loaded->library = dlopen(path, RTLD_NOW);
        if (loaded->library) {
            *image = loaded;
            return FERRY_OK;
        }
        problem = dlerror();
    }
    if (loaded->file >= 0)
        close(loaded->file);
    free(loaded);
    return core->fail(FERRY_INVALID, "%s", problem);
}

static void unload_image(struct ferry_image *image)
{
    dlclose(image->library);
    close(image->file);
    free(image);
}

static enum ferry_status find_variable(struct ferry_image *image, const char *name, void **address,
                                       size_t *size)
{
    Dl_info info;
    const Elf64_Sym *symbol = NULL;
    void *found = dlsym(image->library, name);
    if (!found || !dladdr1(found, &info, (void **)&symbol, RTLD_DL_SYMENT) || !symbol)
        return FERRY_NOT_FOUND;
    *address = found;
    *size = symbol->st_size;
    return FERRY_OK;
}

/* A kernel's handle is its function. */
static enum ferry_status find_kernel(struct ferry_image *image, const char *name,
                                     struct ferry_kernel **kernel, struct ferry_kernel_info *info)
{
    void *function = dlsym(image->library, name);
    if (!function)
        return FERRY_NOT_FOUND;
    *kernel = function;
    *info = (struct ferry_kernel_info){.max_threads_per_team = 1, .warp_size = 1};
    return FERRY_OK;
}

static size_t round_up(size_t bytes, size_t unit)
{
    return (bytes + unit - 1) / unit * unit;
}

static enum ferry_status allocate(struct ferry_device *device, enum ferry_memory_kind kind,
                                  size_t bytes, void **address)
{
    (void)device, (void)kind;
    size_t page = getpagesize();
    size_t usable = round_up(bytes, page);
    char *pages = mmap(NULL, usable + page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return core->fail(FERRY_OUT_OF_MEMORY, "mmap: %s", strerror(errno));
    if (usable < bytes || mprotect(pages, usable, PROT_READ | PROT_WRITE) != 0) {
        munmap(pages, usable + page);
        return core->fail(FERRY_OUT_OF_MEMORY, "no room for %zu bytes", bytes);
    }
    *address = pages + usable - round_up(bytes, ALIGNMENT);
    return FERRY_OK;
}

static void release(struct ferry_device *device, enum ferry_memory_kind kind, void *address,
                    size_t bytes)
{
    (void)device, (void)kind;
    size_t page = getpagesize();
    munmap((char *)address - (uintptr_t)address % page, round_up(bytes, page) + page);
}

static enum ferry_status create_queue(struct ferry_device *device, struct ferry_queue **queue)
{
    (void)device;
    *queue = (struct ferry_queue *)&stateless;
    return FERRY_OK;
}

static void destroy_queue(struct ferry_queue *queue)
{
    (void)queue;
}

static void copy_rows(const struct ferry_strided_copy *block)
{
    for (size_t plane = 0; plane < block->count[1]; plane++)
        for (size_t row = 0; row < block->count[0]; row++)
            memcpy((char *)block->to + plane * block->to_pitch[1] + row * block->to_pitch[0],
                   (const char *)block->from + plane * block->from_pitch[1] +
                       row * block->from_pitch[0],
                   block->row_bytes);
}

static enum ferry_status copy(struct ferry_queue *queue, const struct ferry_transfer *transfer)
{
    (void)queue;
    for (size_t i = 0; i < transfer->copy_count; i++) {
        const struct ferry_copy *one = &transfer->copies[i];
        core->copy_host_bytes(one->to, one->from, one->bytes);
    }
    for (size_t i = 0; i < transfer->strided_count; i++)
        copy_rows(&transfer->strided[i]);
    return FERRY_OK;
}

static enum ferry_status fill(struct ferry_queue *queue, void *address, uint8_t value, size_t bytes)
{
    (void)queue;
    memset(address, value, bytes);
    return FERRY_OK;
}

/* On x86-64 a function ignores integer arguments beyond those it declares. */
static enum ferry_status launch(struct ferry_queue *queue, const struct ferry_launch *work)
{
    (void)queue;
    if (work->argument_count > MOST_ARGUMENTS)
        return core->fail(FERRY_UNSUPPORTED, "the kernel has %u arguments, and the limit is %d",
                          work->argument_count, MOST_ARGUMENTS);
    uint64_t a[MOST_ARGUMENTS] = {0};
    memcpy(a, work->arguments, work->argument_count * sizeof *a);
    void (*kernel)(uint64_t, ...) = (void (*)(uint64_t, ...))work->kernel;
    kernel(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12], a[13],
           a[14], a[15]);
    return FERRY_OK;
}

const struct ferry_plugin *ferry_plugin_entry(const struct ferry_services *services)
{
    static const struct ferry_plugin plugin = {
        .abi_version = FERRY_PLUGIN_ABI_VERSION,
        .struct_size = sizeof plugin,
        .name = "guard",
        .probe = probe,
        .describe = describe,
        .match_image = match_image,
        .open_device = open_device,
        .close_device = close_device,
        .load_image = load_image,
        .unload_image = unload_image,
        .find_variable = find_variable,
        .find_kernel = find_kernel,
        .allocate = allocate,
        .release = release,
        .create_queue = create_queue,
        .destroy_queue = destroy_queue,
        .copy = copy,
        .fill = fill,
        .launch = launch,
    };
    core = services;
    return &plugin;
}
