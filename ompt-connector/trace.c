/* Starting, pausing, flushing and stopping traces. Tools do all of these from inside callbacks, and
 * repeat them, so none needs a lock that a target or device callback runs under. */
#include "ompt-connector/trace.h"

#include "ompt-connector/activity.h"
#include "ompt-connector/devices.h"

static const struct {
    ompt_callbacks_t plain;
    ompt_callbacks_t emi;
} record_types[RECORD_KINDS] = {
    [RECORD_TARGET] = {ompt_callback_target, ompt_callback_target_emi},
    [RECORD_DATA_OP] = {ompt_callback_target_data_op, ompt_callback_target_data_op_emi},
    [RECORD_SUBMIT] = {ompt_callback_target_submit, ompt_callback_target_submit_emi},
};

/* Type 0 stands for every kind. */
ompt_set_result_t trace_set_ompt(ompt_device_t *handle, unsigned enable, unsigned type)
{
    struct device_range range = devices_select(handle);
    if (range.begin == range.end)
        return ompt_set_error;
    ompt_set_result_t result = ompt_set_never;
    for (size_t kind = 0; kind < RECORD_KINDS; kind++) {
        if (type != 0 && type != record_types[kind].plain && type != record_types[kind].emi)
            continue;
        for (struct tool_device *device = range.begin; device < range.end; device++)
            device->trace.types[kind] = !enable ? 0 : type ? type : record_types[kind].plain;
        result = ompt_set_always;
    }
    return result;
}

ompt_set_result_t trace_set_native(ompt_device_t *handle, int enable, int flags)
{
    (void)enable, (void)flags;
    struct device_range range = devices_select(handle);
    return range.begin < range.end ? ompt_set_never : ompt_set_error;
}

int trace_start(ompt_device_t *handle, ompt_callback_buffer_request_t request,
                ompt_callback_buffer_complete_t complete)
{
    static _Atomic uint64_t last_session;
    struct device_range range = devices_select(handle);
    if (!request || !complete || range.begin == range.end)
        return 0;
    records_settle_size();
    for (struct tool_device *device = range.begin; device < range.end; device++) {
        struct trace *trace = &device->trace;
        trace->request = request;
        trace->complete = complete;
        uint64_t stopped = 0;
        if (atomic_compare_exchange_strong(&trace->session, &stopped, ++last_session))
            trace->is_paused = false;
    }
    return 1;
}

int trace_pause(ompt_device_t *handle, int begin_pause)
{
    struct device_range range = devices_select(handle);
    for (struct tool_device *device = range.begin; device < range.end; device++)
        device->trace.is_paused = begin_pause;
    return range.begin < range.end;
}

int trace_flush(ompt_device_t *handle)
{
    struct device_range range = devices_select(handle);
    const struct tool_device *unused = tool_devices + registry.device_count;
    for (struct tool_device *device = range.begin; device < range.end && device < unused; device++)
        for (struct activity *activity = device->activities; activity; activity = activity->next)
            buffer_flush(&activity->buffer);
    return range.begin < range.end;
}

int trace_stop(ompt_device_t *handle)
{
    struct device_range range = devices_select(handle);
    for (struct tool_device *device = range.begin; device < range.end; device++)
        device->trace.session = 0;
    return trace_flush(handle);
}
