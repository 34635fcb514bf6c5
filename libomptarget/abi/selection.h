/* From a device number to a device or the host, under OMP_TARGET_OFFLOAD. Only this layer chooses
 * between falling back to the host, returning an error and ending the program. */
#ifndef FERRY_ABI_SELECTION_H
#define FERRY_ABI_SELECTION_H

#include "registry/offer.h"
#include "support/ending.h"
#include "support/libomp.h"

COLD void offer_devices_or_die(void);

/* Every entry point begins with this. The caller must hold no lock. */
static inline int offered_device_count(void)
{
    stop_if_ending();
    if (unlikely(atomic_load_explicit(&registry.offered_epoch, memory_order_acquire) !=
                 registry_epoch()))
        offer_devices_or_die();
    return atomic_load_explicit(&registry.device_count, memory_order_acquire);
}

/* Ends the program with the recorded failure and the construct's place. `kernel` may be NULL. */
COLD __attribute__((noreturn)) void die_in_construct(const struct __tgt_ident *ident,
                                                     const char *kernel);

/* Prints the recorded failure for a routine that is about to return an error. */
COLD void report_in_routine(const char *routine);

/* Whether the process is exiting and the device's driver has gone first, as it does for a static
 * object constructed before the first offload. Its memory is then as good as released. */
COLD bool is_gone_at_exit(const struct device *device);

/* For a number that is not an offered device's: returns if the construct is to run on the host. */
COLD void select_host_or_die(const struct __tgt_ident *ident, int64_t number, bool is_default);

/* NULL for the host. The compiler passes -1 for the default device. */
static inline struct device *select_for_construct(const struct __tgt_ident *ident, int64_t number)
{
    int count = offered_device_count();
    bool is_default = number == -1;
    if (is_default)
        number = omp_get_default_device();
    if (likely(number >= 0 && number < count))
        return registry.devices[number];
    select_host_or_die(ident, number, is_default);
    return NULL;
}

COLD enum ferry_status fail_device_number(int64_t number);

/* *device is NULL for the host. */
MUST_CHECK static inline enum ferry_status select_for_routine(int number, struct device **device)
{
    int count = offered_device_count();
    *device = number >= 0 && number < count ? registry.devices[number] : NULL;
    if (likely(*device || number == count || number == DEVICE_NUMBER_INITIAL))
        return FERRY_OK;
    return fail_device_number(number);
}

#endif
