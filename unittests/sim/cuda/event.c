#include "standin.h"

struct CUevent_st {
    CUcontext context;
    unsigned flags;
    struct point *point; /* NULL until it is recorded */
    struct sim_wait wait;
};

static struct sim_work *point_producer(void *point)
{
    return point ? LIST_FIRST(&((struct point *)point)->signal.producers) : NULL;
}

static struct sim_work *event_producer(void *event)
{
    return point_producer(((CUevent)event)->point);
}

#define EVENT_CALL(event)             \
    DRIVER_CALL();                    \
    sim_object_check("event", event); \
    CHECK(context_check((event)->context))

CUresult cuEventCreate(CUevent *phEvent, unsigned Flags)
{
    CONTEXT_CALL(context);
    if (Flags & ~(CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING))
        return REFUSE(INVALID_VALUE, "unknown flags %#x", Flags);
    *phEvent = sim_object_create("event", sizeof **phEvent);
    **phEvent = (struct CUevent_st){.context = context, .flags = Flags};
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent hEvent)
{
    EVENT_CALL(hEvent);
    CUresult fault = hEvent->context->fault;
    point_release(hEvent->point);
    sim_object_destroy(hEvent);
    return fault;
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream)
{
    STREAM_CALL(hStream);
    sim_object_check("event", hEvent);
    if (hEvent->context != context)
        return REFUSE(INVALID_HANDLE, "the event and the stream belong to different contexts");
    struct operation *operation = operation_create(sizeof *operation, NULL);
    point_release(hEvent->point);
    hEvent->point = operation_point(operation);
    hEvent->wait = (struct sim_wait){0};
    operation_submit(operation, hStream);
    return CUDA_SUCCESS;
}

CUresult cuStreamWaitEvent(CUstream hStream, CUevent hEvent, unsigned Flags)
{
    STREAM_CALL(hStream);
    sim_object_check("event", hEvent);
    if (Flags != 0)
        return REFUSE(INVALID_VALUE, "unknown flags %#x", Flags);
    if (!hEvent->point)
        return CUDA_SUCCESS;
    struct operation *operation = operation_create(sizeof *operation, NULL);
    hEvent->point->references++;
    operation_wait_for(operation, hEvent->point);
    operation_submit(operation, hStream);
    return CUDA_SUCCESS;
}

CUresult cuEventQuery(CUevent hEvent)
{
    EVENT_CALL(hEvent);
    sim_wait_join(&hEvent->wait, &call);
    if (sim_wait_is_ripe(&hEvent->wait))
        sim_work_poll(event_producer, hEvent);
    if (event_producer(hEvent) && !hEvent->context->fault)
        return CUDA_ERROR_NOT_READY;
    hEvent->wait = (struct sim_wait){0};
    return hEvent->context->fault;
}

CUresult cuEventSynchronize(CUevent hEvent)
{
    EVENT_CALL(hEvent);
    sim_wait_join(&hEvent->wait, &call);
    hEvent->wait = (struct sim_wait){0};
    /* Another thread may record the event again, or destroy it, while this one waits. */
    CUcontext context = hEvent->context;
    struct point *point = hEvent->point;
    if (point)
        point->references++;
    for (uint64_t stuck_since_ns = 0; point_producer(point);)
        sim_work_await(point_producer(point), &stuck_since_ns);
    point_release(point);
    sim_device_flush_output(context->device);
    return context->fault;
}

CUresult cuEventElapsedTime(float *pMilliseconds, CUevent hStart, CUevent hEnd)
{
    EVENT_CALL(hStart);
    sim_object_check("event", hEnd);
    CHECK(hStart->context->fault);
    if (!hStart->point || !hEnd->point || (hStart->flags | hEnd->flags) & CU_EVENT_DISABLE_TIMING ||
        hStart->context != hEnd->context)
        return REFUSE(INVALID_HANDLE, "both events must be timed, recorded, and of one context");
    if (event_producer(hStart) || event_producer(hEnd))
        return CUDA_ERROR_NOT_READY;
    *pMilliseconds =
        (float)((double)(int64_t)(hEnd->point->time_ns - hStart->point->time_ns) / 1e6);
    return CUDA_SUCCESS;
}
