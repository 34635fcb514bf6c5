/* Which devices the program gets: those that can run one of its images and meet its requirements.
 */
#ifndef FERRY_REGISTRY_OFFER_H
#define FERRY_REGISTRY_OFFER_H

#include "registry/registry.h"
#include "support/ending.h"

COLD void offer_devices(void);

/* Loads the plugins that new images need, but opens no device. The caller must hold no lock. */
static inline int offered_device_count(void)
{
    stop_if_ending();
    if (unlikely(atomic_load_explicit(&registry.offered_epoch, memory_order_acquire) !=
                 registry_epoch()))
        offer_devices();
    return atomic_load_explicit(&registry.device_count, memory_order_acquire);
}

/* Records why there is no device at all, with a status as from offer_explain. */
enum ferry_status offer_explain_none(void);

/* The rest need the registry's lock. */

/* The image that suits the device best, or NULL. */
const struct __tgt_device_image *offer_best_image(const struct library *library,
                                                  const struct plugin *plugin, uint32_t ordinal);

/* Records why a library's images do not run on `device`, or on any device if that is NULL:
 * FERRY_INVALID for an image that is refused outright, FERRY_UNSUPPORTED if a device is there but
 * does not suit, and FERRY_NOT_FOUND if the machine simply has no device of that kind. */
enum ferry_status offer_explain(const struct library *library, const struct device *device);

#endif
