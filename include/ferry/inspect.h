/* Asks the core what it would find and choose, without opening a device. `ferry devices` uses it.
 */
#ifndef FERRY_INSPECT_H
#define FERRY_INSPECT_H

#include <ferry/plugin.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

struct ferry_plugin_report {
    const char *name;
    const char *path;
    const char *problem; /* why it offers no device, or NULL */
    uint32_t device_count;
    const struct ferry_device_info *devices;
    const char *driver; /* the file that the plugin loaded, or NULL */
};

struct ferry_image_verdict {
    uint32_t rank;         /* 0 if it cannot run there; a device loads its highest-ranked image */
    char architecture[64]; /* of the image; empty if the plugin does not know the format */
    char problem[256];     /* why not, when the image is corrupt or a requirement is not met */
};

/* Loads and probes plugin `index`, in the order that devices are numbered. NULL past the last. */
const struct ferry_plugin_report *ferry_inspect_plugin(size_t index);

/* The name of the built-in plugin that an image is for. Otherwise NULL, and *problem says why. */
const char *ferry_inspect_image_plugin(const void *bytes, size_t size, const char **problem);

/* Whether one device could run an image. `requirements` holds __tgt_requires_flags. */
void ferry_inspect_image(size_t plugin_index, uint32_t ordinal, const void *bytes, size_t size,
                         int64_t requirements, struct ferry_image_verdict *verdict);

/* A device that a program would get, and which of its images would be loaded there. */
struct ferry_placement {
    size_t plugin_index;
    uint32_t ordinal;
    size_t image_index;
};

/* The devices for a descriptor's images, indexed by device number. The caller frees the array. */
struct __tgt_bin_desc;
struct ferry_placement *ferry_inspect_placements(const struct __tgt_bin_desc *descriptor,
                                                 int64_t requirements, size_t *count);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
