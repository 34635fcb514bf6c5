/* Ferry's ompt_start_tool, which libomp calls unless a tool in the program answers first. It
 * carries on libomp's search in libomp's order, and stands between the two for the tool that it
 * finds, so that the tool gets right answers about devices and its last events before its
 * finalizer. */
#include "ompt-connector/tool.h"

#include "registry/offer.h"
#include "support/diagnostics.h"
#include "support/libomp.h"
#include <dlfcn.h>
#include <ferry/ordering.h>
#include <stdio.h>
#include <string.h>

typedef ompt_start_tool_result_t *start_function(unsigned omp_version, const char *runtime_version);

struct search {
    unsigned omp_version;
    const char *runtime_version;
    bool was_declined; /* a library's ompt_start_tool has been called, and said no */
};

static ompt_start_tool_result_t *found;
static atomic_bool profiler_needs_no_warning;

static struct {
    ompt_function_lookup_t lookup;
    ompt_set_callback_t set_callback;
    ompt_finalize_tool_t finalize_tool;
} host; /* the entry points of libomp */

static ompt_set_result_t set_callback(ompt_callbacks_t which, ompt_callback_t callback)
{
    ompt_set_result_t result = host.set_callback(which, tasks_filter(which, callback));
    if (callback_is_refused_by_libomp(which))
        result = ompt_set_always;
    if (result > ompt_set_never && (unsigned)which < CALLBACK_KINDS)
        tool.callbacks[which] = callback;
    return result;
}

static void finalize_tool(void)
{
    tool_finish();
    host.finalize_tool();
}

static ompt_interface_fn_t lookup(const char *name)
{
    if (strcmp(name, "ompt_set_callback") == 0)
        return (ompt_interface_fn_t)set_callback;
    if (strcmp(name, "ompt_finalize_tool") == 0)
        return (ompt_interface_fn_t)finalize_tool;
    ompt_interface_fn_t replacement = lookup_replacement(name);
    return replacement ? replacement : host.lookup(name);
}

static int initialize(ompt_function_lookup_t libomp_lookup, int initial_device, ompt_data_t *unused)
{
    (void)unused;
    if (!found)
        return 0;
    host.lookup = libomp_lookup;
    tasks_prepare(libomp_lookup);
    host.set_callback = (ompt_set_callback_t)libomp_lookup("ompt_set_callback");
    host.finalize_tool = (ompt_finalize_tool_t)libomp_lookup("ompt_finalize_tool");
    /* With no device so far libomp says 0, which the first device to come would share. */
    tool.announced_host = initial_device == 0 ? DEVICE_NUMBER_INITIAL : initial_device;
    tool.is_wrapped = true;
    return found->initialize(lookup, tool.announced_host, &found->tool_data);
}

static void finalize(ompt_data_t *unused)
{
    (void)unused;
    tool_finish();
    if (found->finalize)
        found->finalize(&found->tool_data);
}

/* Returns why the library gave no tool, or NULL. One that does give a tool is never closed. */
static const char *try_library(struct search *search, const char *path)
{
    /* NOLINTNEXTLINE(clang-analyzer-optin.taint.GenericTaint): the user names the tool to load. */
    void *library = dlopen(path, RTLD_LAZY);
    if (!library)
        return dlerror();
    start_function *start = (start_function *)dlsym(library, "ompt_start_tool");
    found = start ? start(search->omp_version, search->runtime_version) : NULL;
    if (found)
        return NULL;
    search->was_declined |= start != NULL;
    dlclose(library);
    return start ? "its ompt_start_tool declined" : "it has no ompt_start_tool";
}

static void try_listed_libraries(struct search *search)
{
    const char *list = getenv("OMP_TOOL_LIBRARIES");
    const char *verbose = getenv("OMP_TOOL_VERBOSE_INIT");
    bool explains = verbose && *verbose && strcasecmp(verbose, "disabled") != 0;
    char *copy = or_die(strdup(list ? list : ""));
    for (char *rest = copy; rest && !found;) {
        const char *path = strsep(&rest, ":");
        if (!*path)
            continue;
        const char *problem = try_library(search, path);
        if (explains)
            warn("OMP_TOOL_LIBRARIES has %s: %s", path, problem ? problem : "its tool is started");
    }
    free(copy);
}

static void try_profiler(struct search *search)
{
    char *path;
    if (asprintf(&path, "%s/libferry-profile.so", plugins_library_folder()) < 0)
        or_die(NULL);
    const char *problem = try_library(search, path);
    if (problem)
        warn("%s will record nothing: the profiler did not start: %s", connector_profile_request(),
             problem);
    profiler_needs_no_warning = true;
    free(path);
}

static bool found_is_profiler(void)
{
    Dl_info place;
    return found && dladdr((void *)found->initialize, &place) &&
           strcmp(basename(place.dli_fname), "libferry-profile.so") == 0;
}

void loader_check_profiler(void)
{
    if (connector_profile_request() && !atomic_exchange(&profiler_needs_no_warning, true) &&
        !found_is_profiler())
        warn("%s will record nothing: %s", connector_profile_request(),
             tool_is_active() ? "another OMPT tool is attached"
                              : "OMP_TOOL is disabled, or libomp started before Ferry was loaded");
}

ompt_start_tool_result_t *ompt_start_tool(unsigned omp_version, const char *runtime_version)
{
    /* A library with no tool of its own leads back here, through its dependence on libomp. */
    static bool has_searched;
    if (has_searched)
        return NULL;
    has_searched = true;

    struct search search = {omp_version, runtime_version, false};
    start_function *next = (start_function *)dlsym(RTLD_NEXT, "ompt_start_tool");
    found = next ? next(omp_version, runtime_version) : NULL;
    try_listed_libraries(&search);
    if (!found && connector_profile_request())
        try_profiler(&search);
    if (!found && !search.was_declined && !__tsan_acquire)
        return NULL;
    /* Given NULL, libomp would ask the same libraries again. So its last resort, the tool
     * that tells ThreadSanitizer about OpenMP, is tried here. */
    if (!found)
        try_library(&search, "libarcher.so");
    static ompt_start_tool_result_t stand_in = {.initialize = initialize, .finalize = finalize};
    return &stand_in;
}
