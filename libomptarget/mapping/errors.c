/* Messages for maps that cannot be carried out. Each says what was asked, what stood in the way
 * and what to change. */
#include "mapping/passes.h"
#include "support/diagnostics.h"
#include "support/source.h"
#include <stdio.h>

static struct source_text describe_range(const char *name, uintptr_t begin, uintptr_t end)
{
    struct source_text variable = source_variable(name);
    struct source_text result;
    if (variable.text[0])
        snprintf(result.text, sizeof result.text, "'%.400s' (%#lx-%#lx, %zu bytes)", variable.text,
                 begin, end, end - begin);
    else
        snprintf(result.text, sizeof result.text, "%#lx-%#lx (%zu bytes)", begin, end, end - begin);
    return result;
}

static struct source_text describe_item(const struct item *item)
{
    return describe_range(item->name, item->begin, item_end(item));
}

enum ferry_status fail_absent(struct construct *construct, const struct item *item)
{
    device_unlock(construct->device);
    return fail(FERRY_INVALID,
                "%s has the 'present' modifier but is not present on device %d; map it first, with "
                "'target enter data' or 'target data', or drop the modifier",
                describe_item(item).text, construct->device->number);
}

enum ferry_status fail_extension(struct construct *construct, const struct item *item)
{
    const struct mapping *mapping = item->mapping;
    uintptr_t begin = mapping->begin, end = mapping->end;
    const char *name = mapping->name;
    const struct __tgt_ident *ident = mapping->ident;
    device_unlock(construct->device);

    struct source_text place = source_location(source_if_loaded(ident));
    return fail(
        FERRY_INVALID,
        "%s extends %s, which is already mapped on device %d%s%s; a mapping cannot grow, so "
        "map the whole range first, or unmap the smaller one before this construct",
        describe_item(item).text, describe_range(source_if_loaded(name), begin, end).text,
        construct->device->number, place.text[0] ? " from " : "", place.text);
}

enum ferry_status fail_allocation(struct construct *construct, enum ferry_status status,
                                  const char *name, uintptr_t begin, uintptr_t end)
{
    const struct device *device = construct->device;
    size_t used_bytes = device->pools[FERRY_MEMORY_DEVICE].held_bytes;
    device_unlock(construct->device);
    if (status != FERRY_OUT_OF_MEMORY)
        return fail(status, "cannot allocate %s: %s", describe_range(name, begin, end).text,
                    failure());
    return fail(status,
                "device %d is out of memory for %s, with %zu of its %zu MiB used by this program "
                "(%s); map a smaller section, or unmap data that is no longer needed",
                device->number, describe_range(name, begin, end).text, used_bytes / MIB,
                (size_t)device->info->memory_bytes / MIB, failure());
}
