#include "ompt-connector/tool.h"

#include "ompt-connector/activity.h"
#include "ompt-connector/devices.h"
#include "support/diagnostics.h"
#include "support/libomp.h"
#include <dlfcn.h>
#include <link.h>

__attribute__((visibility("default"))) void ompt_libomp_connect(ompt_start_tool_result_t *result);

struct tool tool;

static atomic_bool has_connected;
static atomic_bool has_finished;

static void watch_for_exit(void)
{
    static atomic_flag is_watching = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&is_watching) && atexit(tool_finish) != 0)
        or_die(NULL);
}

/* libomp passes -1 if that is what it gave the tool. One that passes 0 gave the device count. */
static int initialize(ompt_function_lookup_t lookup, int initial_device, ompt_data_t *unused)
{
    (void)unused;
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    int device_count = atomic_load(&registry.device_count);
    double wtime_offset = omp_get_wtime() - (double)monotonic_ns() * 1e-9;
    pthread_mutex_lock(&lock);
    if (!has_connected) {
        tool.get_callback = (ompt_get_callback_t)lookup("ompt_get_callback");
        tool.get_task_data = (ompt_data_t * (*)(void)) lookup("ompt_get_task_data");
        tool.wtime_offset = wtime_offset;
        if (!tool.is_wrapped)
            tool.announced_host = initial_device < 0 ? initial_device : device_count;
        devices_prepare();
        watch_for_exit();
        tool.is_active = true;
        events_set_observer(OBSERVER_TOOL, true);
        has_connected = true;
    }
    pthread_mutex_unlock(&lock);
    return 1;
}

/* libomp calls this after the tool's finalizer, when it is too late to tell the tool anything. */
static void finalize(ompt_data_t *unused)
{
    (void)unused;
    has_finished = true;
    tool.is_active = false;
    events_set_observer(OBSERVER_TOOL, false);
}

void tool_connect(void)
{
    static ompt_start_tool_result_t connection = {.initialize = initialize, .finalize = finalize};
    /* "No tool" is not remembered: another thread may be in the tool's initializer just now. */
    if (has_connected || has_finished)
        return;
    ompt_libomp_connect(&connection);
    loader_check_profiler();
}

void tool_finish(void)
{
    if (atomic_exchange(&has_finished, true) || !tool_is_active())
        return;
    devices_finalize();
    finalize(NULL);
}

static bool is_in_main_program(const void *address)
{
    struct dl_find_object object;
    return _dl_find_object((void *)address, &object) == 0 && !object.dlfo_link_map->l_name[0];
}

/* The main program registers after its libraries, so the devices are known, and before its own
 * constructors run. Exit handlers run in reverse, so a tool that is loaded now still has its static
 * objects when the devices are finalized, and the program's have unmapped their data by then. */
void connector_library_registered(const struct __tgt_bin_desc *descriptor)
{
    if (!is_in_main_program(descriptor))
        return;
    if (getenv("OMP_TOOL_LIBRARIES") || connector_profile_request())
        tool_connect();
    watch_for_exit();
}

ompt_callback_t tool_callback(ompt_callbacks_t which)
{
    if (atomic_load_explicit(&tool.is_wrapped, memory_order_relaxed) ||
        callback_is_refused_by_libomp(which))
        return atomic_load_explicit(&tool.callbacks[which], memory_order_acquire);
    ompt_callback_t callback;
    return tool.get_callback(which, &callback) ? callback : NULL;
}

/* A library that is opened later may bring a device that takes the announced number. */
int tool_host_number(void)
{
    int announced = atomic_load_explicit(&tool.announced_host, memory_order_relaxed);
    return announced < 0 ? announced
                         : atomic_load_explicit(&registry.device_count, memory_order_relaxed);
}
