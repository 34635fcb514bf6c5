#include "launch/transfer.h"

#include "launch/events.h"
#include "support/diagnostics.h"
#include "support/host_copy.h"
#include <ferry/strided.h>

#define BOUNCE_BYTES (16 * MIB)

static enum ferry_status copy_on_host(void *unused, const struct ferry_strided_copy *copy)
{
    (void)unused;
    if (strided_bytes(copy) == copy->row_bytes)
        host_copy(copy->to, copy->from, copy->row_bytes);
    else
        ferry_copy_strided(copy);
    return FERRY_OK;
}

struct device_pair {
    struct queue *to;
    struct queue *from;
    char *bounce;
};

static enum ferry_status copy_directly(void *context, const struct ferry_strided_copy *copy)
{
    const struct device_pair *pair = context;
    return queue_submit_strided(pair->to, FERRY_DEVICE_TO_DEVICE, pair->from->device, copy);
}

static enum ferry_status copy_half(struct queue *queue, enum ferry_direction direction,
                                   const struct ferry_strided_copy *copy)
{
    TRY(device_activate(queue->device));
    return queue_finish_after(queue, queue_copy_strided(queue, direction, copy));
}

static enum ferry_status bounce_part(void *context, const struct ferry_strided_copy *copy)
{
    const struct device_pair *pair = context;
    struct ferry_strided_copy pack, unpack;
    strided_through(copy, pair->bounce, &pack, &unpack);
    TRY(copy_half(pair->from, FERRY_TO_HOST, &pack));
    return copy_half(pair->to, FERRY_TO_DEVICE, &unpack);
}

static enum ferry_status bounce(void *context, const struct ferry_strided_copy *copy)
{
    return strided_visit_parts(copy, BOUNCE_BYTES, bounce_part, context);
}

/* The destination's device is the active one. */
static enum ferry_status copy_between(struct device_pair pair, const struct box *box)
{
    if (pair.to->operations == pair.from->operations) {
        enum ferry_status status =
            queue_finish_after(pair.to, box_visit(box, copy_directly, &pair));
        if (status != FERRY_UNSUPPORTED)
            return status;
    }
    size_t bytes = box_bytes(box);
    pair.bounce = malloc(MIN(bytes, BOUNCE_BYTES));
    if (!pair.bounce)
        return fail(FERRY_OUT_OF_MEMORY, "the host is out of memory");
    enum ferry_status status = box_visit(box, bounce, &pair);
    free(pair.bounce);
    return status;
}

/* One of the lanes may be NULL, for the host. */
static inline enum ferry_status copy_on_lanes(struct lane *to, struct lane *from,
                                              const struct box *box)
{
    if (to && from)
        return copy_between((struct device_pair){&to->queue, &from->queue, NULL}, box);
    struct queue *queue = &(to ? to : from)->queue;
    return queue_finish_after(queue,
                              queue_copy_box(queue, to ? FERRY_TO_DEVICE : FERRY_TO_HOST, box));
}

static struct routine describe_copy(struct lane *to, struct lane *from, const struct box *box,
                                    struct call call)
{
    return (struct routine){.kind = box->rank > 0 ? ROUTINE_COPY_STRIDED : ROUTINE_COPY,
                            .call = call,
                            .lane = to ? to : from,
                            .to = {to ? to->queue.device : NULL, box->to},
                            .from = {from ? from->queue.device : NULL, box->from},
                            .bytes = box_bytes(box)};
}

static OUT_OF_LINE enum ferry_status copy_observed(struct lane *to, struct lane *from,
                                                   const struct box *box, struct call call)
{
    struct routine routine = describe_copy(to, from, box, call);
    event_routine_begin(&routine);
    return event_routine_end(&routine, copy_on_lanes(to, from, box));
}

enum ferry_status transfer_submit_box(struct lane *lane, enum ferry_direction direction,
                                      const struct box *box, struct call call)
{
    struct queue *queue = &lane->queue;
    if (direction == FERRY_TO_DEVICE ? construct_is_behind_kernel(&lane->construct)
        : direction == FERRY_TO_HOST ? box_bytes(box) > settings.tuning.staging_slot_bytes
                                     : false)
        construct_await_predecessors(&lane->construct);
    struct routine routine = describe_copy(direction == FERRY_TO_HOST ? NULL : lane,
                                           direction == FERRY_TO_DEVICE ? NULL : lane, box, call);
    bool observed = events_wanted();
    if (observed)
        event_routine_begin(&routine);
    enum ferry_status status =
        direction == FERRY_DEVICE_TO_DEVICE
            ? box_visit(box, copy_directly, &(struct device_pair){queue, queue, NULL})
            : queue_copy_box(queue, direction, box);
    if (status == FERRY_UNSUPPORTED && direction == FERRY_DEVICE_TO_DEVICE)
        status = copy_between((struct device_pair){queue, queue, NULL}, box);
    if (observed && direction == FERRY_TO_HOST && events_read_downloads(routine.activity))
        status = queue_finish_after(queue, status);
    return observed ? event_routine_end(&routine, status) : status;
}

/* Under unified shared memory any host address is a device's too, but drivers copy and fill only
 * what they know of. NULL if it is the host's job. */
static inline struct device *device_that_holds(struct device *device, const void *address)
{
    bool is_hosts = device && device->operations->is_unknown_memory &&
                    registry_requires_shared_memory() &&
                    device->operations->is_unknown_memory(address);
    return is_hosts ? NULL : device;
}

enum ferry_status transfer_box(struct device *to, struct device *from, const struct box *box,
                               struct call call)
{
    if (box_is_empty(box))
        return FERRY_OK;
    to = device_that_holds(to, box->to);
    from = device_that_holds(from, box->from);
    if (!to && !from)
        return box_visit(box, copy_on_host, NULL);
    struct lane *source = NULL;
    if (from)
        TRY(lane_acquire(from, &source));
    struct lane *destination = to == from ? source : NULL;
    enum ferry_status status = to && to != from ? lane_acquire(to, &destination) : FERRY_OK;
    if (status == FERRY_OK)
        status = unlikely(events_wanted()) ? copy_observed(destination, source, box, call)
                                           : copy_on_lanes(destination, source, box);
    if (destination && destination != source)
        lane_release(destination);
    if (source)
        lane_release(source);
    return status;
}

static inline enum ferry_status fill(struct lane *lane, void *address, uint8_t value, size_t bytes,
                                     struct call call, bool finishes)
{
    struct routine routine = {.kind = ROUTINE_FILL,
                              .call = call,
                              .lane = lane,
                              .to = {lane->queue.device, address},
                              .bytes = bytes,
                              .fill_value = value};
    bool observed = events_wanted();
    if (unlikely(observed))
        event_routine_begin(&routine);
    enum ferry_status status = queue_fill(&lane->queue, address, value, bytes);
    if (finishes)
        status = queue_finish_after(&lane->queue, status);
    return unlikely(observed) ? event_routine_end(&routine, status) : status;
}

enum ferry_status transfer_submit_fill(struct lane *lane, void *address, uint8_t value,
                                       size_t bytes, struct call call)
{
    return fill(lane, address, value, bytes, call, false);
}

enum ferry_status transfer_fill(struct device *device, void *address, uint8_t value, size_t bytes,
                                struct call call)
{
    if (bytes == 0)
        return FERRY_OK;
    if (!device_that_holds(device, address)) {
        memset(address, value, bytes);
        return FERRY_OK;
    }
    struct lane *lane;
    TRY(lane_acquire(device, &lane));
    enum ferry_status status = fill(lane, address, value, bytes, call, true);
    lane_release(lane);
    return status;
}
