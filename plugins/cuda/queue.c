/* A queue is a stream, and a ticket is an event on it. */
#include "cuda/cuda_plugin.h"

#include <stdlib.h>

/* The driver gives elapsed time as a float, which stays finer than 0.1 us for this long. */
#define ANCHOR_LIFETIME_NS 1000000000
/* A round trip longer than this was probably interrupted, and places an anchor badly. */
#define ANCHOR_ROUND_TRIP_NS 50000

enum ferry_status cuda_create_queue(struct ferry_device *device, struct ferry_queue **queue)
{
    struct ferry_queue *created = calloc(1, sizeof *created);
    if (!created)
        return FAIL_NO_HOST_MEMORY();
    created->device = device;
    enum ferry_status status = CUDA_CALL(cuStreamCreate, &created->stream, CU_STREAM_NON_BLOCKING);
    if (status == FERRY_OK)
        *queue = created;
    else
        free(created);
    return status;
}

static void destroy_event(CUevent event)
{
    if (event)
        cuda.cuEventDestroy(event);
}

void cuda_destroy_queue(struct ferry_queue *queue)
{
    if (driver_allows_cleanup()) {
        for (size_t i = 0; i < FERRY_TICKET_WINDOW; i++) {
            destroy_event(queue->plain_events[i]);
            destroy_event(queue->tickets[i].timed_event);
            destroy_event(queue->anchors[i].event);
        }
        destroy_event(queue->sleep_event);
        if (queue->anchor_stream)
            cuda.cuStreamDestroy(queue->anchor_stream);
        cuda.cuStreamDestroy(queue->stream);
    }
    free(queue);
}

static enum ferry_status record_event(CUevent *event, unsigned flags, CUstream stream)
{
    if (!*event)
        TRY(CUDA_CALL(cuEventCreate, event, flags));
    return CUDA_CALL(cuEventRecord, *event, stream);
}

/* The anchor has a stream to itself, so that it does not wait for the queue's work. */
static enum ferry_status place_anchor(struct ferry_queue *queue, struct clock_anchor *anchor)
{
    if (!queue->anchor_stream)
        TRY(CUDA_CALL(cuStreamCreate, &queue->anchor_stream, CU_STREAM_NON_BLOCKING));
    for (int attempt = 0; attempt < 3; attempt++) {
        uint64_t before_ns = monotonic_ns();
        TRY(record_event(&anchor->event, CU_EVENT_DEFAULT, queue->anchor_stream));
        TRY(CUDA_CALL(cuEventSynchronize, anchor->event));
        anchor->time_ns = monotonic_ns();
        if (anchor->time_ns - before_ns < ANCHOR_ROUND_TRIP_NS)
            break;
    }
    return FERRY_OK;
}

static enum ferry_status recent_anchor(struct ferry_queue *queue, const struct clock_anchor **found)
{
    struct clock_anchor *anchor = &queue->anchors[(queue->anchor_count - 1) % FERRY_TICKET_WINDOW];
    if (queue->anchor_count == 0 || monotonic_ns() - anchor->time_ns > ANCHOR_LIFETIME_NS) {
        anchor = &queue->anchors[queue->anchor_count % FERRY_TICKET_WINDOW];
        TRY(place_anchor(queue, anchor));
        queue->anchor_count++;
    }
    *found = anchor;
    return FERRY_OK;
}

enum ferry_status cuda_mark(struct ferry_queue *queue, bool timed, uint64_t *ticket)
{
    struct ticket_slot *slot = &queue->tickets[(queue->last_ticket + 1) % FERRY_TICKET_WINDOW];
    if (timed)
        TRY(recent_anchor(queue, &slot->anchor));
    unsigned flags = CU_EVENT_BLOCKING_SYNC | (timed ? 0 : CU_EVENT_DISABLE_TIMING);
    size_t since_dry = (queue->last_ticket - queue->dry_ticket) % FERRY_TICKET_WINDOW;
    CUevent *event = timed ? &slot->timed_event : &queue->plain_events[since_dry];
    TRY(record_event(event, flags, queue->stream));
    slot->event = *event;
    slot->timed = timed;
    *ticket = ++queue->last_ticket;
    return FERRY_OK;
}

/* The wait is for the event as it is now, so the leader may record it again. */
enum ferry_status cuda_follow(struct ferry_queue *queue, struct ferry_queue *leader,
                              uint64_t ticket)
{
    const struct ticket_slot *slot = &leader->tickets[ticket % FERRY_TICKET_WINDOW];
    return ticket <= leader->dry_ticket
               ? FERRY_OK
               : CUDA_CALL(cuStreamWaitEvent, queue->stream, slot->event, 0);
}

/* What kernels print, failed assertions included, reaches the host in a call that synchronises;
 * a query makes no such promise. */
static bool poll_needs_flush(const struct ferry_queue *queue, CUresult result)
{
    return queue->may_have_printed || result != CUDA_SUCCESS;
}

static enum ferry_status wait_for_event(struct ferry_queue *queue, CUevent event,
                                        enum ferry_wait_mode mode)
{
    if (mode == FERRY_WAIT_SLEEP)
        return CUDA_CALL(cuEventSynchronize, event);
    CUresult result = cuda.cuEventQuery(event);
    if (result == CUDA_ERROR_NOT_READY)
        return FERRY_PENDING;
    if (poll_needs_flush(queue, result))
        TRY(CUDA_CALL(cuEventSynchronize, event));
    return cuda_check(result, "cuEventQuery");
}

static enum ferry_status wait_for_stream(struct ferry_queue *queue, enum ferry_wait_mode mode)
{
    if (mode == FERRY_WAIT_SLEEP) {
        /* cuStreamSynchronize would spin, unless the flags of the shared context were changed. */
        TRY(record_event(&queue->sleep_event, CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING,
                         queue->stream));
        return CUDA_CALL(cuEventSynchronize, queue->sleep_event);
    }
    CUresult result = cuda.cuStreamQuery(queue->stream);
    if (result == CUDA_ERROR_NOT_READY)
        return FERRY_PENDING;
    if (poll_needs_flush(queue, result))
        TRY(CUDA_CALL(cuStreamSynchronize, queue->stream));
    return cuda_check(result, "cuStreamQuery");
}

enum ferry_status cuda_wait(struct ferry_queue *queue, uint64_t ticket, enum ferry_wait_mode mode)
{
    if (ticket != FERRY_TICKET_ALL) {
        const struct ticket_slot *slot = &queue->tickets[ticket % FERRY_TICKET_WINDOW];
        return ticket <= queue->dry_ticket ? FERRY_OK : wait_for_event(queue, slot->event, mode);
    }
    TRY(wait_for_stream(queue, mode));
    queue->may_have_printed = false;
    queue->dry_ticket = queue->last_ticket;
    return FERRY_OK;
}

enum ferry_status cuda_ticket_time(struct ferry_queue *queue, uint64_t ticket, uint64_t *time_ns)
{
    const struct ticket_slot *slot = &queue->tickets[ticket % FERRY_TICKET_WINDOW];
    if (!slot->timed)
        return FAIL(FERRY_INVALID, "ticket %llu was not timed", (unsigned long long)ticket);
    float elapsed_ms;
    TRY(CUDA_CALL(cuEventElapsedTime, &elapsed_ms, slot->anchor->event, slot->timed_event));
    /* The anchor's host time is late by the time it took to notice the event. */
    uint64_t estimate_ns = slot->anchor->time_ns + (uint64_t)(int64_t)(elapsed_ms * 1e6);
    uint64_t now_ns = monotonic_ns();
    *time_ns = estimate_ns < now_ns ? estimate_ns : now_ns;
    return FERRY_OK;
}
