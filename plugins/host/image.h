/* A device image for the CPU: a shared object, loaded once for each device. */
#ifndef FERRY_PLUGINS_HOST_IMAGE_H
#define FERRY_PLUGINS_HOST_IMAGE_H

#include "common/support.h"
#include "devicertl/cpu/kernel.h"
#include <sys/types.h>

enum { MAX_HOST_DEVICES = 64 };

struct ferry_device {
    int32_t number;
    uint32_t ordinal;
};

struct address_range {
    uintptr_t begin;
    uintptr_t end;
};

static inline bool range_holds(struct address_range range, uintptr_t address)
{
    return range.begin <= address && address < range.end;
}

/* Any symbol that an image defines; the core treats those of functions as kernels. */
struct ferry_kernel {
    const char *name;
    size_t size;
    struct ferry_kernel *next_in_bucket;
    struct cpu_kernel code;
};

struct ferry_image {
    const struct ferry_device *device;
    void *handle;
    uintptr_t base; /* what the loader added to its addresses */
    int file;       /* stays open, for debuggers and profilers to read */
    dev_t file_system;
    ino_t file_number;
    char *names;
    struct ferry_kernel *symbols;
    size_t symbol_count;
    struct ferry_kernel **buckets; /* by the hash of the name */
    size_t bucket_count;
    struct address_range code;
    unsigned possible_habits; /* of its kernels, going by what it imports */
};

enum ferry_status image_match(const void *bytes, size_t size, struct ferry_image_match *match);
enum ferry_status image_load(struct ferry_device *device, const void *bytes, size_t size,
                             struct ferry_image **result);
void image_unload(struct ferry_image *image);
struct ferry_kernel *image_symbol(const struct ferry_image *image, const char *name);

#endif
