/* Which devices the program gets: those that can run one of its images and meet its requirements.
 */
#ifndef FERRY_REGISTRY_OFFER_H
#define FERRY_REGISTRY_OFFER_H

#include "registry/registry.h"

/* Loads the plugins that new images need, but opens no device. The caller must hold no lock. */
COLD MUST_CHECK enum ferry_status offer_devices(void);

/* The image that suits the device best, or NULL. */
const struct __tgt_device_image *offer_best_image(const struct __tgt_bin_desc *descriptor,
                                                  int64_t requirements, const struct plugin *plugin,
                                                  uint32_t ordinal);

/* Visits the devices of one plugin that suit an image, in the order in which they are numbered. The
 * plugin must be loaded if an image may be for it. */
typedef enum ferry_status offer_visitor(void *context, const struct ferry_placement *placement);
MUST_CHECK enum ferry_status offer_visit(const struct __tgt_bin_desc *descriptor,
                                         int64_t requirements, size_t plugin_index,
                                         offer_visitor *visit, void *context);

/* Records why there is no device at all, with a status as from offer_explain. */
enum ferry_status offer_explain_none(void);

/* Records why a library's images do not run on `device`, or on any device if that is NULL:
 * FERRY_INVALID for an image that is refused outright, FERRY_UNSUPPORTED if a device is there but
 * does not suit, and FERRY_NOT_FOUND if the machine simply has no device of that kind. Needs the
 * registry's lock. */
enum ferry_status offer_explain(const struct library *library, const struct device *device);

#endif
