#include "launch/transfer.h"

#include "launch/lane.h"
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

static enum ferry_status copy_from_device(struct device *to, struct queue *from,
                                          const struct box *box)
{
    if (!to)
        return queue_finish_after(from, queue_copy_box(from, FERRY_TO_HOST, box));
    if (to == from->device)
        return copy_between((struct device_pair){from, from, NULL}, box);
    struct lane *lane;
    TRY(lane_acquire(to, &lane));
    enum ferry_status status = copy_between((struct device_pair){&lane->queue, from, NULL}, box);
    lane_release(lane);
    return status;
}

enum ferry_status transfer_box(struct device *to, struct device *from, const struct box *box)
{
    if (box_is_empty(box))
        return FERRY_OK;
    if (!to && !from)
        return box_visit(box, copy_on_host, NULL);
    struct lane *lane;
    TRY(lane_acquire(from ? from : to, &lane));
    struct queue *queue = &lane->queue;
    enum ferry_status status =
        from ? copy_from_device(to, queue, box)
             : queue_finish_after(queue, queue_copy_box(queue, FERRY_TO_DEVICE, box));
    lane_release(lane);
    return status;
}

enum ferry_status transfer_fill(struct device *device, void *address, uint8_t value, size_t bytes)
{
    if (bytes == 0)
        return FERRY_OK;
    if (!device) {
        memset(address, value, bytes);
        return FERRY_OK;
    }
    struct lane *lane;
    TRY(lane_acquire(device, &lane));
    enum ferry_status status =
        queue_finish_after(&lane->queue, queue_fill(&lane->queue, address, value, bytes));
    lane_release(lane);
    return status;
}
