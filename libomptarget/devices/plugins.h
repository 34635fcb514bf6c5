/* Finding, loading and probing plugins, and asking which of their devices can run an image. */
#ifndef FERRY_DEVICES_PLUGINS_H
#define FERRY_DEVICES_PLUGINS_H

#include "support/basics.h"
#include <ferry/inspect.h>

/* Never changes once loaded, and is never freed. */
struct plugin {
    struct ferry_plugin operations; /* those that the plugin's table lacks are NULL */
    struct ferry_plugin_report report;
};

/* The folder that holds libomptarget itself. */
const char *plugins_library_folder(void);

/* Must succeed before any plugin is loaded. */
MUST_CHECK enum ferry_status plugins_prepare(void);

/* Plugins from FERRY_PLUGIN_PATH come first, then those for GPUs, then the host's. */
size_t plugins_count(void);

/* Whether plugin `index` might run an image. One from FERRY_PLUGIN_PATH always might. */
bool plugins_is_candidate(size_t index, const void *image, size_t size);

/* Lets the GPU plugin that an image is for take its place among the exit handlers. It reads no
 * setting and starts no driver. Calls dlopen, so the caller must hold no lock. */
void plugins_prepare_for_exit(const void *image, size_t size);

/* The plugin if it is loaded already, else NULL. */
const struct plugin *plugins_peek(size_t index);

/* Calls dlopen, so the caller must hold no lock. A plugin that fails has no devices. */
const struct plugin *plugins_load(size_t index, bool warn_if_broken);

void plugin_judge_image(const struct plugin *plugin, uint32_t ordinal, const void *image,
                        size_t size, int64_t requirements, struct ferry_image_verdict *verdict);

#endif
