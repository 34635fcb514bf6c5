#include "registry/offer.h"

#include "support/diagnostics.h"
#include <stdio.h>

static bool wants_plugin(const struct library *library, size_t index)
{
    const struct __tgt_device_image *images = library->descriptor->DeviceImages;
    for (int32_t i = 0; i < library->descriptor->NumDeviceImages; i++)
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

const struct __tgt_device_image *offer_best_image(const struct library *library,
                                                  const struct plugin *plugin, uint32_t ordinal)
{
    const struct __tgt_device_image *best = NULL;
    uint32_t best_rank = 0;
    for (int32_t i = 0; i < library->descriptor->NumDeviceImages; i++) {
        const struct __tgt_device_image *image = &library->descriptor->DeviceImages[i];
        uint32_t rank = judge(image, plugin, ordinal).rank;
        if (rank > best_rank) {
            best = image;
            best_rank = rank;
        }
    }
    return best;
}

static bool is_offered(const struct plugin *plugin, uint32_t ordinal)
{
    for (int i = 0; i < registry.device_count; i++)
        if (registry.devices[i]->plugin == plugin && registry.devices[i]->ordinal == ordinal)
            return true;
    return false;
}

static void offer_for(const struct library *library, const struct plugin *plugin)
{
    for (uint32_t ordinal = 0; ordinal < plugin->report.device_count; ordinal++) {
        int count = registry.device_count;
        if (is_offered(plugin, ordinal) || !offer_best_image(library, plugin, ordinal))
            continue;
        if (count == MAX_DEVICES)
            die("there are more than %d devices, which is Ferry's limit", MAX_DEVICES);
        registry.devices[count] = device_create(plugin, ordinal, count);
        atomic_store_explicit(&registry.device_count, count + 1, memory_order_release);
    }
}

static bool is_wanted(size_t index)
{
    for (const struct library *library = registry.libraries; library; library = library->next)
        if (!library->examined && wants_plugin(library, index))
            return true;
    return false;
}

void offer_devices(void)
{
    registry_watch_for_exit();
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
        plugins_load(index);
        registry_lock();
        index = 0; /* a library may have registered meanwhile */
    }
    for (size_t index = 0; index < plugin_count; index++)
        for (struct library *library = registry.libraries; library; library = library->next)
            if (!library->examined && wants_plugin(library, index))
                offer_for(library, plugins_peek(index));
    for (struct library *library = registry.libraries; library; library = library->next)
        library->examined = true;
    atomic_store_explicit(&registry.offered_epoch, registry_epoch(), memory_order_release);
    registry_unlock();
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
