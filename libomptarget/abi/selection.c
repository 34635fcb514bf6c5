#include "abi/selection.h"

#include "support/diagnostics.h"
#include "support/source.h"
#include <inttypes.h>
#include <string.h>

void offer_devices_or_die(void)
{
    if (offer_devices() != FERRY_OK)
        die("%s", failure());
}

void die_in_construct(const struct __tgt_ident *ident, const char *kernel)
{
    struct source_text place = source_location(ident);
    if (place.text[0])
        die("%s: %s", place.text, failure());
    /* Flang, whose names start _Q, says no more with -g. */
    if (kernel && strstr(kernel, "__Q"))
        die("target region in %s: %s", source_kernel(kernel).text, failure());
    if (kernel)
        die("target region in %s: %s (build with -g to see files and variable names)",
            source_kernel(kernel).text, failure());
    die("%s (build with -g to see source lines and variable names)", failure());
}

void report_in_routine(const char *routine)
{
    warn("%s failed: %s", routine, failure());
}

bool is_gone_at_exit(const struct device *device)
{
    return registry_is_exiting() && device_handle(device) && device_activate(device) != FERRY_OK;
}

static enum ferry_status describe_missing_device(int64_t number)
{
    if (number == DEVICE_NUMBER_INVALID)
        return fail(FERRY_INVALID, "the device number is omp_invalid_device");
    int count = offered_device_count();
    return fail(FERRY_INVALID,
                "there is no device %" PRId64
                ": the program has %d, numbered from 0, and %d is the "
                "host; check the device number and OMP_DEFAULT_DEVICE",
                number, count, count);
}

/* OpenMP 5.2, sections 1.3 and 21.2.8. */
enum ferry_status fail_device_number(int64_t number)
{
    enum ferry_status status = describe_missing_device(number);
    if (number == DEVICE_NUMBER_INVALID || settings.offload == OFFLOAD_MANDATORY)
        die("%s", failure());
    return status;
}

/* Having no GPU is what host fallback is for. Anything else the user will want to hear of. */
static void check_fallback(const struct __tgt_ident *ident, bool names_host)
{
    bool is_forbidden = settings.offload == OFFLOAD_MANDATORY && !names_host;
    static _Atomic uint64_t checked_epoch;
    uint64_t epoch = registry_epoch();
    if (atomic_load(&checked_epoch) == epoch && !is_forbidden)
        return;
    enum ferry_status reason = offer_explain_none();
    if (is_forbidden)
        reason = fail(FERRY_INVALID, "OMP_TARGET_OFFLOAD is mandatory, but there is no device: %s",
                      failure());
    if (reason == FERRY_INVALID) {
        struct source_text place = source_location(ident);
        die("%s%s%s", place.text, place.text[0] ? ": " : "", failure());
    }
    if (atomic_exchange(&checked_epoch, epoch) != epoch && reason == FERRY_UNSUPPORTED)
        warn("target regions will run on the host: %s", failure());
}

void select_host_or_die(const struct __tgt_ident *ident, int64_t number, bool is_default)
{
    int count = offered_device_count();
    if (number != DEVICE_NUMBER_INVALID) {
        if (settings.offload == OFFLOAD_DISABLED || number == DEVICE_NUMBER_INITIAL)
            return;
        if (count == 0)
            check_fallback(ident, number == 0 && !is_default);
        if (count == 0 || number == count)
            return;
    }
    describe_missing_device(number);
    die_in_construct(ident, NULL);
}
