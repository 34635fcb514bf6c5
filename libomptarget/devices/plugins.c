#include "devices/plugins.h"

#include "devices/requirements.h"
#include "support/cores.h"
#include "support/diagnostics.h"
#include "support/ending.h"
#include "support/host_copy.h"
#include "support/settings.h"
#include "support/source.h"
#include "support/vector.h"
#include "support/waiting.h"
#include "support/workers.h"
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fnmatch.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

struct plugin_file {
    char *path;
    const char *built_in_name; /* NULL for one from FERRY_PLUGIN_PATH */
    _Atomic(struct plugin *) loaded;
};

static VECTOR(struct plugin_file) files;
static char *library_folder;

static void report_crash(const void *origin, const char *cause)
{
    if (origin)
        warn("%s: the region crashed on the CPU device: %s", source_region(origin).text, cause);
}

static const struct ferry_services services = {
    .struct_size = sizeof services,
    .fail = fail,
    .copy_host_bytes = host_copy,
    .read_setting = settings_read_number,
    .run_job = workers_run,
    .core_count = cores_count,
    .back_off = back_off,
    .report_crash = report_crash,
};

/* The library may have been named by a relative path, which holds only until the next chdir. */
__attribute__((constructor)) static void find_library_folder(void)
{
    Dl_info self;
    library_folder = dladdr(&services, &self) ? realpath(self.dli_fname, NULL) : NULL;
    if (library_folder)
        *strrchr(library_folder, '/') = '\0';
}

const char *plugins_library_folder(void)
{
    return library_folder ? library_folder : ".";
}

static void add_file(const char *folder, const char *separator, const char *file)
{
    char *path;
    if (asprintf(&path, "%s%s%s", folder, separator, file) < 0)
        or_die(NULL);
    *vector_push(&files) = (struct plugin_file){.path = path};
}

static char *built_in_path(const char *name)
{
    char *path;
    if (asprintf(&path, "%s/plugins/ferry-%s.so", plugins_library_folder(), name) < 0)
        or_die(NULL);
    return path;
}

static int is_plugin_name(const struct dirent *entry)
{
    return fnmatch("ferry-*.so", entry->d_name, 0) == 0;
}

/* `place` is a plugin, or a folder of them. */
static void add_external(const char *place)
{
    struct dirent **entries;
    int count = scandir(place, &entries, is_plugin_name, alphasort);
    if (count < 0 && errno == ENOTDIR) {
        add_file(strchr(place, '/') ? "" : "./", "", place);
        return;
    }
    if (count <= 0)
        warn("FERRY_PLUGIN_PATH names '%s': %s", place,
             count ? strerror(errno) : "it holds no file called ferry-*.so");
    for (int i = 0; i < count; i++) {
        add_file(place, "/", entries[i]->d_name);
        free(entries[i]);
    }
    if (count >= 0)
        free(entries);
}

static void list_files(void)
{
    const char *setting = secure_getenv("FERRY_PLUGIN_PATH");
    char *places = or_die(strdup(setting ? setting : ""));
    for (char *rest = places; rest;) {
        const char *place = strsep(&rest, ":");
        if (*place)
            add_external(place);
    }
    free(places);

    static const char *const built_in[] = {"cuda", "amdgpu", "host"};
    for (size_t i = 0; i < COUNT_OF(built_in); i++)
        *vector_push(&files) =
            (struct plugin_file){.path = built_in_path(built_in[i]), .built_in_name = built_in[i]};
}

enum ferry_status plugins_prepare(void)
{
    TRY(settings_load());
    return library_folder ? FERRY_OK
                          : fail(FERRY_INVALID, "cannot tell which folder libomptarget was loaded "
                                                "from, so its plugins are lost");
}

size_t plugins_count(void)
{
    static struct once once = ONCE_INIT;
    run_once(&once, list_files);
    return files.count;
}

bool plugins_is_candidate(size_t index, const void *image, size_t size)
{
    const char *problem;
    const char *wanted = ferry_inspect_image_plugin(image, size, &problem);
    const char *name = files.data[index].built_in_name;
    return !name || (wanted && strcmp(wanted, name) == 0);
}

static const char *missing_operation(const struct ferry_plugin *operations, bool asynchronous)
{
#define NEED(operation)         \
    if (!operations->operation) \
    return #operation
    NEED(name);
    NEED(probe);
    NEED(describe);
    NEED(match_image);
    NEED(open_device);
    NEED(close_device);
    NEED(load_image);
    NEED(unload_image);
    NEED(find_variable);
    NEED(find_kernel);
    NEED(allocate);
    NEED(release);
    NEED(create_queue);
    NEED(destroy_queue);
    NEED(copy);
    NEED(fill);
    NEED(launch);
    if (asynchronous) {
        NEED(mark);
        NEED(wait);
        NEED(ticket_time);
    }
    return NULL;
}

static enum ferry_status check_table(const struct plugin *plugin, bool asynchronous)
{
    const char *missing = missing_operation(&plugin->operations, asynchronous);
    return missing ? fail(FERRY_INVALID, "%s has no '%s'", plugin->report.path, missing) : FERRY_OK;
}

/* The core divides by these. */
static enum ferry_status check_device(const struct ferry_device_info *info)
{
    if (__builtin_popcount(info->alignment) != 1)
        return fail(FERRY_INVALID, "the alignment of %s is not a power of two", info->name);
    if ((info->traits & FERRY_DEVICE_GRID) &&
        !(info->compute_units && info->warp_size && info->max_teams && info->max_threads_in_all))
        return fail(FERRY_INVALID,
                    "%s has a grid, so it needs compute_units, warp_size, max_teams and "
                    "max_threads_in_all",
                    info->name);
    return FERRY_OK;
}

static enum ferry_status open_file(struct plugin *plugin)
{
    const char *path = plugin->report.path;
    void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    __typeof__(ferry_plugin_entry) *entry = handle ? dlsym(handle, "ferry_plugin_entry") : NULL;
    if (!entry)
        return fail(FERRY_INVALID, "%s", dlerror());
    const struct ferry_plugin *table = entry(&services);
    if (!table || table->abi_version != FERRY_PLUGIN_ABI_VERSION)
        return fail(FERRY_INVALID, "%s has plugin interface version %u, not %d; rebuild it", path,
                    table ? table->abi_version : 0, FERRY_PLUGIN_ABI_VERSION);
    memcpy(&plugin->operations, table, MIN(table->struct_size, sizeof *table));
    return check_table(plugin, false);
}

/* A failure here comes up again, and is reported, when the plugin is loaded for good. */
void plugins_prepare_for_exit(const void *image, size_t size)
{
    const char *problem;
    const char *name = ferry_inspect_image_plugin(image, size, &problem);
    if (!name || strcmp(name, "host") == 0 || !library_folder)
        return;
    struct plugin plugin = {.report.path = built_in_path(name)};
    if (open_file(&plugin) == FERRY_OK && plugin.operations.prepare_for_exit)
        plugin.operations.prepare_for_exit();
    free((void *)plugin.report.path);
}

static enum ferry_status probe(struct plugin *plugin)
{
    plugin->report.name = plugin->operations.name;
    uint32_t count;
    enum ferry_status status = plugin->operations.probe(&count);
    if (plugin->operations.driver_file)
        plugin->report.driver = plugin->operations.driver_file();
    TRY(status);
    if (count == 0)
        return fail(FERRY_UNSUPPORTED, "it found no device");
    struct ferry_device_info *devices = or_die(calloc(count, sizeof *devices));
    plugin->report.devices = devices;
    for (uint32_t i = 0; i < count; i++) {
        TRY(plugin->operations.describe(i, &devices[i]));
        TRY(check_device(&devices[i]));
        TRY(check_table(plugin, !(devices[i].traits & FERRY_DEVICE_IMMEDIATE)));
    }
    plugin->report.device_count = count;
    return FERRY_OK;
}

const struct plugin *plugins_peek(size_t index)
{
    return atomic_load_explicit(&files.data[index].loaded, memory_order_acquire);
}

/* Racing threads all do the work and one result is kept. Waiting for another thread could deadlock,
 * because the waiter may be in a constructor and hold the loader's lock. */
const struct plugin *plugins_load(size_t index, bool warn_if_broken)
{
    if (plugins_peek(index))
        return plugins_peek(index);
    struct plugin_file *file = &files.data[index];
    struct plugin *plugin = or_die(calloc(1, sizeof *plugin));
    plugin->report.path = file->path;
    plugin->report.name = file->built_in_name ? file->built_in_name : basename(file->path);
    enum ferry_status status =
        file->built_in_name && access(file->path, F_OK) != 0
            ? fail(FERRY_NOT_FOUND, "Ferry was built without %s; its CMake output says why",
                   file->path)
            : open_file(plugin);
    if (status == FERRY_OK)
        status = probe(plugin);
    if (status != FERRY_OK)
        plugin->report.problem = or_die(strdup(failure()));

    struct plugin *winner = NULL;
    if (atomic_compare_exchange_strong(&file->loaded, &winner, plugin)) {
        /* Having no driver or device is normal. A plugin that is broken is not. */
        if (warn_if_broken && status != FERRY_OK && status != FERRY_UNSUPPORTED)
            warn("the %s plugin cannot be used: %s", plugin->report.name, plugin->report.problem);
        return plugin;
    }
    free((void *)plugin->report.problem);
    free((void *)plugin->report.devices);
    free(plugin);
    return winner;
}

void plugin_judge_image(const struct plugin *plugin, uint32_t ordinal, const void *image,
                        size_t size, int64_t requirements, struct ferry_image_verdict *verdict)
{
    *verdict = (struct ferry_image_verdict){0};
    struct ferry_image_match match = {0};
    enum ferry_status status = plugin->operations.match_image(ordinal, image, size, &match);
    if (status == FERRY_OUT_OF_MEMORY) /* which must not pass for an image that does not suit */
        out_of_host_memory(failure());
    if (status == FERRY_OK)
        memcpy(verdict->architecture, match.architecture, sizeof verdict->architecture - 1);
    if (status == FERRY_OK && match.rank > 0)
        status = requirements_check(requirements, &plugin->report.devices[ordinal]);
    if (status == FERRY_OK)
        verdict->rank = match.rank;
    else
        snprintf(verdict->problem, sizeof verdict->problem, "%s", failure());
}
