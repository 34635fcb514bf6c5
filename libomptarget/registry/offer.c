#include "registry/offer.h"

#include "support/diagnostics.h"
#include <stdio.h>

static bool wants_plugin(const struct __tgt_bin_desc *descriptor, size_t index)
{
    const struct __tgt_device_image *images = descriptor->DeviceImages;
    for (int32_t i = 0; i < descriptor->NumDeviceImages; i++)
        if (plugins_is_candidate(index, images[i].ImageStart, image_bytes(&images[i])))
            return true;
    return false;
}

static struct ferry_image_verdict judge(const struct __tgt_device_image *image,
                                        const struct plugin *plugin, uint32_t ordinal)
{
    struct ferry_image_verdict verdict;
    plugin_judge_image(plugin, ordinal, image->ImageStart, image_bytes(image),
                       atomic_load(&registry.requirements), &verdict);
    return verdict;
}

const struct __tgt_device_image *offer_best_image(const struct __tgt_bin_desc *descriptor,
                                                  int64_t requirements, const struct plugin *plugin,
                                                  uint32_t ordinal)
{
    const struct __tgt_device_image *best = NULL;
    uint32_t best_rank = 0;
    for (int32_t i = 0; i < descriptor->NumDeviceImages; i++) {
        const struct __tgt_device_image *image = &descriptor->DeviceImages[i];
        struct ferry_image_verdict verdict;
        plugin_judge_image(plugin, ordinal, image->ImageStart, image_bytes(image), requirements,
                           &verdict);
        if (verdict.rank > best_rank) {
            best = image;
            best_rank = verdict.rank;
        }
    }
    return best;
}

enum ferry_status offer_visit(const struct __tgt_bin_desc *descriptor, int64_t requirements,
                              size_t plugin_index, offer_visitor *visit, void *context)
{
    const struct plugin *plugin = plugins_peek(plugin_index);
    uint32_t count = wants_plugin(descriptor, plugin_index) ? plugin->report.device_count : 0;
    for (uint32_t ordinal = 0; ordinal < count; ordinal++) {
        const struct __tgt_device_image *image =
            offer_best_image(descriptor, requirements, plugin, ordinal);
        if (image)
            TRY(visit(context,
                      &(struct ferry_placement){plugin_index, ordinal,
                                                (size_t)(image - descriptor->DeviceImages)}));
    }
    return FERRY_OK;
}

static bool is_offered(const struct plugin *plugin, uint32_t ordinal)
{
    for (int i = 0; i < registry.device_count; i++)
        if (registry.devices[i]->plugin == plugin && registry.devices[i]->ordinal == ordinal)
            return true;
    return false;
}

static enum ferry_status offer(void *unused, const struct ferry_placement *placement)
{
    (void)unused;
    const struct plugin *plugin = plugins_peek(placement->plugin_index);
    int count = registry.device_count;
    if (is_offered(plugin, placement->ordinal))
        return FERRY_OK;
    if (count == MAX_DEVICES)
        return fail(FERRY_INVALID, "there are more than %d devices, which is Ferry's limit",
                    MAX_DEVICES);
    registry.devices[count] = device_create(plugin, placement->ordinal, count);
    atomic_store_explicit(&registry.device_count, count + 1, memory_order_release);
    return FERRY_OK;
}

static bool is_wanted(size_t index)
{
    for (const struct library *library = registry.libraries; library; library = library->next)
        if (!library->examined && wants_plugin(library->descriptor, index))
            return true;
    return false;
}

static enum ferry_status examine_libraries(size_t plugin_count)
{
    TRY(settings_load());
    for (size_t index = 0; index < plugin_count; index++)
        for (struct library *library = registry.libraries; library; library = library->next)
            if (!library->examined)
                TRY(offer_visit(library->descriptor, atomic_load(&registry.requirements), index,
                                offer, NULL));
    for (struct library *library = registry.libraries; library; library = library->next)
        library->examined = true;
    atomic_store_explicit(&registry.offered_epoch, registry_epoch(), memory_order_release);
    return FERRY_OK;
}

enum ferry_status offer_devices(void)
{
    registry_watch_for_exit();
    TRY(plugins_prepare());
    size_t plugin_count = plugins_count();
    if (settings.offload == OFFLOAD_DISABLED)
        plugin_count = 0;

    registry_lock();
    for (size_t index = 0; index < plugin_count;) {
        if (plugins_peek(index) || !is_wanted(index)) {
            index++;
            continue;
        }
        registry_unlock();
        plugins_load(index, true);
        registry_lock();
        index = 0; /* a library may have registered meanwhile */
    }
    enum ferry_status status = examine_libraries(plugin_count);
    registry_unlock();
    return status;
}

/* Keeps the gravest reason found so far. */
struct explanation {
    enum ferry_status status;
    char text[512];
};

static int gravity(enum ferry_status status)
{
    return status == FERRY_INVALID ? 3 : status == FERRY_UNSUPPORTED ? 2 : status != FERRY_OK;
}

static void consider(struct explanation *explanation, enum ferry_status status)
{
    if (gravity(status) <= gravity(explanation->status))
        return;
    explanation->status = status;
    snprintf(explanation->text, sizeof explanation->text, "%s", failure());
}

static enum ferry_status explain_device(const struct __tgt_device_image *image,
                                        const struct plugin *plugin, uint32_t ordinal)
{
    struct ferry_image_verdict verdict = judge(image, plugin, ordinal);
    const struct ferry_device_info *info = &plugin->report.devices[ordinal];
    if (verdict.problem[0] && !verdict.architecture[0])
        return fail(FERRY_INVALID, "its device image is refused: %s", verdict.problem);
    if (verdict.problem[0])
        return fail(FERRY_UNSUPPORTED, "%s", verdict.problem);
    if (verdict.rank > 0)
        return FERRY_OK;
    if (!verdict.architecture[0])
        return fail(FERRY_NOT_FOUND, "it has no image for %s; add --offload-arch=%s", info->name,
                    info->architecture);
    return fail(FERRY_UNSUPPORTED, "its image is for %s, but %s is %s; add --offload-arch=%s",
                verdict.architecture, info->name, info->architecture, info->architecture);
}

static void explain_image(struct explanation *explanation, const struct __tgt_device_image *image)
{
    bool may_be_known = false; /* to a plugin from FERRY_PLUGIN_PATH, in a format of its own */
    for (size_t index = plugins_count(); index-- > 0;) {
        const struct plugin *plugin = plugins_peek(index);
        if (!plugin || !plugins_is_candidate(index, image->ImageStart, image_bytes(image)))
            continue;
        if (plugin->report.problem)
            consider(explanation, fail(FERRY_NOT_FOUND, "the %s plugin offers no device: %s",
                                       plugin->report.name, plugin->report.problem));
        for (uint32_t ordinal = 0; ordinal < plugin->report.device_count; ordinal++)
            consider(explanation, explain_device(image, plugin, ordinal));
        may_be_known |= plugin->report.problem || judge(image, plugin, 0).architecture[0];
    }
    const char *problem;
    if (!may_be_known &&
        !ferry_inspect_image_plugin(image->ImageStart, image_bytes(image), &problem))
        consider(explanation, fail(FERRY_INVALID, "its device image is refused: %s", problem));
}

enum ferry_status offer_explain(const struct library *library, const struct device *device)
{
    struct explanation explanation = {FERRY_OK, ""};
    for (int32_t i = 0; i < library->descriptor->NumDeviceImages; i++) {
        const struct __tgt_device_image *image = &library->descriptor->DeviceImages[i];
        if (!device) {
            explain_image(&explanation, image);
            continue;
        }
        enum ferry_status status = explain_device(image, device->plugin, device->ordinal);
        if (status == FERRY_OK) /* it suits after all, so the plugin failed when first asked */
            status = fail(FERRY_INVALID, "its device image could not be checked: %s", failure());
        consider(&explanation, status);
    }
    consider(&explanation, fail(FERRY_NOT_FOUND, "it has no device image"));
    return fail(explanation.status, "%s: %s", descriptor_file(library->descriptor),
                explanation.text);
}

enum ferry_status offer_explain_none(void)
{
    struct explanation explanation = {FERRY_OK, ""};
    registry_lock();
    for (const struct library *library = registry.libraries; library; library = library->next)
        consider(&explanation, offer_explain(library, NULL));
    registry_unlock();
    consider(&explanation, fail(FERRY_NOT_FOUND, "the program has no device image; link it with "
                                                 "--offload-arch or -fopenmp-targets"));
    return fail(explanation.status, "%s", explanation.text);
}
