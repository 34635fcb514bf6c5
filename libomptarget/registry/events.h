/* What the registry tells observers, whether or not there are any. See support/observers.h. */
#ifndef FERRY_REGISTRY_EVENTS_H
#define FERRY_REGISTRY_EVENTS_H

#include "registry/module.h"

COLD void event_library_registered(const struct __tgt_bin_desc *descriptor);
COLD void event_module_loaded(const struct module *module, const void *image, size_t bytes);
/* Also for a module that never finished loading. */
COLD void event_module_unloading(const struct module *module);

#endif
