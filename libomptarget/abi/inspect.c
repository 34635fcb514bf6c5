/* <ferry/inspect.h>: what the core would find and choose, for `ferry devices`. */
#include "registry/offer.h"
#include "support/diagnostics.h"
#include "support/vector.h"

const struct ferry_plugin_report *ferry_inspect_plugin(size_t index)
{
    if (plugins_prepare() != FERRY_OK)
        die("%s", failure());
    const struct plugin *plugin = index < plugins_count() ? plugins_load(index, false) : NULL;
    if (settings_load() != FERRY_OK)
        die("%s", failure());
    return plugin ? &plugin->report : NULL;
}

void ferry_inspect_image(size_t plugin_index, uint32_t ordinal, const void *bytes, size_t size,
                         int64_t requirements, struct ferry_image_verdict *verdict)
{
    const struct ferry_plugin_report *report = ferry_inspect_plugin(plugin_index);
    if (report && ordinal < report->device_count && plugins_is_candidate(plugin_index, bytes, size))
        plugin_judge_image(plugins_peek(plugin_index), ordinal, bytes, size, requirements, verdict);
    else
        *verdict = (struct ferry_image_verdict){0};
}

struct placements {
    VECTOR(struct ferry_placement) list;
};

static enum ferry_status add_placement(void *context, const struct ferry_placement *placement)
{
    *vector_push(&((struct placements *)context)->list) = *placement;
    return FERRY_OK;
}

struct ferry_placement *ferry_inspect_placements(const struct __tgt_bin_desc *descriptor,
                                                 int64_t requirements, size_t *count)
{
    struct placements found = {0};
    for (size_t index = 0; ferry_inspect_plugin(index); index++)
        if (offer_visit(descriptor, requirements, index, add_placement, &found) != FERRY_OK)
            die("%s", failure());
    *count = found.list.count;
    return found.list.data;
}
