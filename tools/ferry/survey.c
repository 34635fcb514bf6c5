#include "ferry/survey.h"

#include "common/tool.h"
#include "ferry/images.h"

#include <dlfcn.h>
#include <ferry/inspect.h>
#include <omptarget.h>
#include <string.h>

/* The core is opened here and not linked, so that `ferry run` starts no OpenMP runtime. */
static struct {
    __typeof__(ferry_inspect_plugin) *plugin;
    __typeof__(ferry_inspect_image_plugin) *image_plugin;
    __typeof__(ferry_inspect_image) *image;
    __typeof__(ferry_inspect_placements) *placements;
} inspect;

/* A program's images, and the record that each gets in the answer. */
struct placement {
    GArray *images;
    json_t *records;
    int64_t requirements;
    struct ferry_placement *devices; /* as the core would number them */
    size_t device_count;
};

static void *core_symbol(const char *name)
{
    g_autofree char *path = g_build_filename(tool_libdir(), "libomptarget.so", NULL);
    void *core = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
    void *symbol = core ? dlsym(core, name) : NULL;
    if (!symbol)
        tool_fail(TOOL_EXIT_FAILURE, "cannot use Ferry's library: %s", dlerror());
    return symbol;
}

/* Paths and drivers' names need not be UTF-8, which JSON must be. Empty text becomes null. */
static json_t *text(const char *bytes)
{
    if (!bytes || !*bytes)
        return json_null();
    g_autofree char *valid = g_utf8_make_valid(bytes, -1);
    return json_string(valid);
}

static void explain(json_t *record, const char *problem)
{
    if (json_is_null(json_object_get(record, "problem")))
        json_object_set_new(record, "problem", text(problem));
}

static void ask_core_for_devices(struct placement *placement)
{
    unsigned count = placement->images->len;
    g_autofree struct __tgt_device_image *images = g_new0(struct __tgt_device_image, count);
    for (unsigned i = 0; i < count; i++) {
        const struct image *image = &g_array_index(placement->images, struct image, i);
        images[i].ImageStart = (void *)image->bytes;
        images[i].ImageEnd = (char *)image->bytes + image->size;
    }
    struct __tgt_bin_desc descriptor = {.NumDeviceImages = (int32_t)count, .DeviceImages = images};
    placement->devices =
        inspect.placements(&descriptor, placement->requirements, &placement->device_count);
}

/* Gives the device its number if it has one, and otherwise says why it has none. */
static void place_on_device(struct placement *placement, size_t plugin, uint32_t ordinal,
                            json_t *device)
{
    json_object_set_new(device, "number", json_null());
    json_object_set_new(device, "problem", json_null());
    for (unsigned i = 0; i < placement->images->len; i++) {
        const struct image *image = &g_array_index(placement->images, struct image, i);
        struct ferry_image_verdict verdict = {0};
        inspect.image(plugin, ordinal, image->bytes, image->size, placement->requirements,
                      &verdict);
        if (*verdict.architecture) {
            explain(json_array_get(placement->records, i),
                    verdict.rank ? "another image suits each device better" : verdict.problem);
            explain(device, verdict.problem);
        }
    }
    for (size_t number = 0; number < placement->device_count; number++) {
        const struct ferry_placement *chosen = &placement->devices[number];
        if (chosen->plugin_index != plugin || chosen->ordinal != ordinal)
            continue;
        json_object_set_new(device, "number", json_integer((json_int_t)number));
        json_object_set_new(device, "problem", json_null());
        json_t *record = json_array_get(placement->records, chosen->image_index);
        json_array_append_new(json_object_get(record, "devices"), json_integer((json_int_t)number));
        return;
    }
    g_autofree char *advice =
        g_strconcat("no image is for this device; build with --offload-arch=",
                    json_string_value(json_object_get(device, "offload_arch")), NULL);
    explain(device, advice);
}

static json_t *describe_device(const struct ferry_device_info *info)
{
    gboolean is_gpu = (info->traits & FERRY_DEVICE_GRID) != 0;
    return json_pack("{so so so ss so sI sb}", "name", text(info->name), "uid", text(info->uid),
                     "architecture", text(info->architecture), "kind", is_gpu ? "gpu" : "cpu",
                     "offload_arch", text(is_gpu ? info->architecture : "cpu"), "memory_bytes",
                     (json_int_t)info->memory_bytes, "shares_host_memory",
                     (info->traits & FERRY_DEVICE_SHARES_HOST_MEMORY) != 0);
}

/* `placement` may be NULL. */
static json_t *describe_plugins(struct placement *placement)
{
    json_t *plugins = json_array();
    const struct ferry_plugin_report *report;
    for (size_t index = 0; (report = inspect.plugin(index)); index++) {
        json_t *devices = json_array();
        for (uint32_t ordinal = 0; ordinal < report->device_count; ordinal++) {
            json_t *device = describe_device(&report->devices[ordinal]);
            if (placement)
                place_on_device(placement, index, ordinal, device);
            json_array_append_new(devices, device);
        }
        json_array_append_new(plugins,
                              json_pack("{so so so so so}", "name", text(report->name), "path",
                                        text(report->path), "driver", text(report->driver),
                                        "problem", text(report->problem), "devices", devices));
    }
    return plugins;
}

/* Why no device took an image that none of them found fault with. */
static char *why_unplaced(const struct image *image)
{
    const char *problem = NULL;
    const char *plugin = inspect.image_plugin(image->bytes, image->size, &problem);
    if (!plugin)
        return g_strdup(problem);
    const struct ferry_plugin_report *report;
    for (size_t index = 0; (report = inspect.plugin(index)); index++)
        if (strcmp(report->name, plugin) == 0)
            return report->device_count ? g_strdup("no device here has this architecture")
                                        : g_strdup_printf("the %s plugin has no device: %s", plugin,
                                                          report->problem);
    return g_strdup_printf("this Ferry was built without its %s plugin", plugin);
}

static json_t *describe_images(const GArray *images)
{
    json_t *records = json_array();
    for (unsigned i = 0; i < images->len; i++) {
        const struct image *image = &g_array_index(images, struct image, i);
        gboolean is_cpu = g_str_has_prefix(image->triple, "x86_64");
        json_array_append_new(records,
                              json_pack("{so so sI s[] sn}", "triple", text(image->triple),
                                        "offload_arch", text(is_cpu ? "cpu" : image->architecture),
                                        "bytes", (json_int_t)image->size, "devices", "problem"));
    }
    return records;
}

static void settle_problems(const struct placement *placement)
{
    for (unsigned i = 0; i < placement->images->len; i++) {
        json_t *record = json_array_get(placement->records, i);
        if (json_array_size(json_object_get(record, "devices"))) {
            json_object_set_new(record, "problem", json_null());
        } else {
            g_autofree char *why = why_unplaced(&g_array_index(placement->images, struct image, i));
            explain(record, why);
        }
    }
}

/* What keeps a program off Ferry's devices, whatever its images are. */
static json_t *list_notes(const struct program *program, const GArray *images)
{
    json_t *notes = json_array();
    g_autofree char *folder =
        program->offload_library ? program_folder_with(program, program->offload_library) : NULL;
    gboolean finds_ferry = g_strcmp0(folder, tool_libdir()) == 0;
    const char *policy = g_getenv("OMP_TARGET_OFFLOAD");

    if (images->len == 0)
        json_array_append_new(notes, text("It holds no device image. Build it with ferry-cc or, if "
                                          "its regions are in a shared library, name that."));
    else if (program->offload_library && !finds_ferry)
        json_array_append_new(notes,
                              text("It is not linked to this Ferry; start it with `ferry run`."));
    if (policy && g_ascii_strcasecmp(policy, "disabled") == 0)
        json_array_append_new(
            notes, text("OMP_TARGET_OFFLOAD is disabled, so every region stays on the host."));
    return notes;
}

static json_t *survey_program(const char *name)
{
    GError *error = NULL;
    struct program program;
    g_autofree char *path =
        g_file_test(name, G_FILE_TEST_IS_REGULAR) ? g_strdup(name) : program_find(name);
    if (!program_open(path, &program, &error))
        tool_fail(TOOL_EXIT_FAILURE, "%s", error->message);
    if (!program.is_linked)
        tool_fail(TOOL_EXIT_FAILURE,
                  "%s is cut short or not yet linked; name a program or shared library", name);
    g_autoptr(GArray) images = images_read(&program, &error);
    if (!images)
        tool_fail(TOOL_EXIT_FAILURE, "cannot read %s: %s", name, error->message);

    struct placement placement = {.images = images,
                                  .records = describe_images(images),
                                  .requirements = images_requirements(&program)};
    ask_core_for_devices(&placement);
    json_t *plugins = describe_plugins(&placement);
    settle_problems(&placement);
    json_t *survey = json_pack("{so s{so si so so}}", "plugins", plugins, "program", "path",
                               text(name), "device_count", (int)placement.device_count, "images",
                               placement.records, "notes", list_notes(&program, images));
    free(placement.devices);
    program_close(&program);
    return survey;
}

json_t *survey_make(const char *program)
{
    inspect.plugin = core_symbol("ferry_inspect_plugin");
    inspect.image_plugin = core_symbol("ferry_inspect_image_plugin");
    inspect.image = core_symbol("ferry_inspect_image");
    inspect.placements = core_symbol("ferry_inspect_placements");
    return program ? survey_program(program) : json_pack("{so}", "plugins", describe_plugins(NULL));
}
