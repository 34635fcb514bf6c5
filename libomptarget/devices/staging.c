#include "devices/staging.h"

#include "devices/pinning.h"
#include "support/host_copy.h"
#include <ferry/strided.h>

#define MIN_SLOT_BYTES (64 * KIB)
/* Larger slots go back to the pool after each use, since a program may have hundreds of queues. */
#define MAX_KEPT_SLOT_BYTES (256 * KIB)
enum { RUN_ALIGNMENT = 16 };

static bool may_deliver(const struct queue *queue)
{
    return !queue->watcher || queue->watcher->may_deliver(queue->watcher->context);
}

static void slot_empty(const struct queue *queue, struct staging_slot *slot, bool deliver)
{
    if (deliver && slot->deliveries.count + slot->strided_deliveries.count > 0 &&
        may_deliver(queue)) {
        vector_each (delivery, &slot->deliveries)
            host_copy(delivery->to, delivery->from, delivery->bytes);
        vector_each (delivery, &slot->strided_deliveries)
            ferry_copy_strided(delivery);
    }
    slot->deliveries.count = slot->strided_deliveries.count = slot->used = 0;
}

/* A construct that is like the one before fits in one slot if it can, and then needs no tickets. */
static enum ferry_status slot_fit(struct queue *queue, struct staging_slot *slot)
{
    size_t wanted = (size_t)2 << log2_floor(MAX(queue->expected_bytes, MIN_SLOT_BYTES) - 1);
    wanted = MIN(wanted, settings.tuning.staging_slot_bytes);
    slot->memory.kind = FERRY_MEMORY_PINNED;
    return slot->memory.bytes >= wanted ? FERRY_OK
                                        : device_buffer_grow(queue->device, &slot->memory, wanted);
}

static enum ferry_status flush_batch(struct queue *queue, enum ferry_direction direction)
{
    size_t count = queue->batch.count;
    queue->batch.count = 0;
    return count > 0 ? queue_submit_copies(queue, direction, queue->batch.data, count) : FERRY_OK;
}

static enum ferry_status advance(struct queue *queue, enum ferry_direction direction)
{
    TRY(flush_batch(queue, direction));
    TRY(queue_mark(queue, false, &queue->slots[queue->current_slot].ticket));
    queue->current_slot = (queue->current_slot + 1) % settings.tuning.staging_slots;
    struct staging_slot *slot = &queue->slots[queue->current_slot];
    if (slot->used > 0) {
        TRY(queue_wait(queue, slot->ticket));
        slot_empty(queue, slot, true);
    }
    return FERRY_OK;
}

/* `bytes` is at most a slot's limit. The space is in what is then the current slot. */
static enum ferry_status reserve(struct queue *queue, enum ferry_direction direction, size_t bytes,
                                 char **space)
{
    queue->staged_bytes += align_up(bytes, RUN_ALIGNMENT);
    queue->expected_bytes = MAX(queue->expected_bytes, queue->staged_bytes);
    struct staging_slot *slot = &queue->slots[queue->current_slot];
    if (slot->used > 0 && slot->used + bytes > slot->memory.bytes) {
        TRY(advance(queue, direction));
        slot = &queue->slots[queue->current_slot];
    }
    if (slot->used == 0)
        TRY(slot_fit(queue, slot));
    *space = slot->memory.block.address + slot->used;
    slot->used += align_up(bytes, RUN_ALIGNMENT);
    return FERRY_OK;
}

static void batch(struct queue *queue, enum ferry_direction direction, char *pinned, char *device,
                  size_t bytes)
{
    *vector_push(&queue->batch) = direction == FERRY_TO_DEVICE
                                      ? (struct ferry_copy){device, pinned, bytes}
                                      : (struct ferry_copy){pinned, device, bytes};
}

/* Stages pieces that lie close together on the device as a single copy. */
static enum ferry_status stage_run(struct queue *queue, enum ferry_direction direction,
                                   const struct piece *first, const struct piece *last)
{
    size_t bytes = (size_t)(last->device - first->device) + last->bytes;
    char *space;
    TRY(reserve(queue, direction, bytes, &space));
    for (const struct piece *piece = first; piece <= last; piece++) {
        char *place = space + (piece->device - first->device);
        if (direction == FERRY_TO_DEVICE)
            host_copy(place, piece_source(piece), piece->bytes);
        else
            *vector_push(&queue->slots[queue->current_slot].deliveries) =
                (struct ferry_copy){piece->host, place, piece->bytes};
    }
    batch(queue, direction, space, first->device, bytes);
    return FERRY_OK;
}

static enum ferry_status stage_large(struct queue *queue, enum ferry_direction direction,
                                     struct piece piece)
{
    char *view = pinning_view(queue->device, piece.host, piece.bytes);
    if (view && direction == FERRY_TO_HOST && queue->watcher) {
        /* A direct download cannot be dropped later, so the watcher has to decide now. */
        TRY(queue_wait(queue, FERRY_TICKET_ALL));
        if (!may_deliver(queue))
            return FERRY_OK;
    }
    if (view) {
        batch(queue, direction, view, piece.device, piece.bytes);
        return FERRY_OK;
    }
    while (piece.bytes > 0) {
        struct piece part = piece;
        part.bytes = MIN(piece.bytes, settings.tuning.staging_slot_bytes);
        TRY(stage_run(queue, direction, &part, &part));
        piece_drop_front(&piece, part.bytes);
    }
    return FERRY_OK;
}

static bool is_large(const struct piece *piece)
{
    return !piece->is_value && piece->bytes >= MIN(settings.tuning.direct_copy_bytes,
                                                   settings.tuning.staging_slot_bytes);
}

static bool continues_run(const struct piece *first, const struct piece *next)
{
    const struct piece *last = next - 1;
    return !is_large(next) && (size_t)(next->device - last->device) - last->bytes < next->reach &&
           (size_t)(next->device - first->device) + next->bytes <=
               settings.tuning.staging_slot_bytes;
}

OUT_OF_LINE enum ferry_status staging_copy_pieces(struct queue *queue,
                                                  enum ferry_direction direction,
                                                  struct piece *pieces, size_t count)
{
    const struct piece *end = pieces + pieces_normalise(pieces, count);
    for (const struct piece *first = pieces, *next; first < end; first = next) {
        next = first + 1;
        if (is_large(first)) {
            TRY(stage_large(queue, direction, *first));
            continue;
        }
        while (next < end && continues_run(first, next))
            next++;
        TRY(stage_run(queue, direction, first, next - 1));
    }
    return flush_batch(queue, direction);
}

static enum ferry_status stage_strided(void *context, const struct ferry_strided_copy *copy)
{
    const struct queue_job *job = context;
    struct queue *queue = job->queue;
    char *space;
    TRY(reserve(queue, job->direction, strided_bytes(copy), &space));
    struct ferry_strided_copy pack, unpack;
    strided_through(copy, space, &pack, &unpack);
    if (job->direction == FERRY_TO_DEVICE) {
        ferry_copy_strided(&pack);
        return queue_submit_strided(queue, FERRY_TO_DEVICE, NULL, &unpack);
    }
    *vector_push(&queue->slots[queue->current_slot].strided_deliveries) = unpack;
    return queue_submit_strided(queue, FERRY_TO_HOST, NULL, &pack);
}

OUT_OF_LINE enum ferry_status staging_copy_strided(struct queue *queue,
                                                   enum ferry_direction direction,
                                                   const struct ferry_strided_copy *copy)
{
    return strided_visit_parts(copy, settings.tuning.staging_slot_bytes, stage_strided,
                               &(struct queue_job){queue, direction});
}

OUT_OF_LINE void staging_drain(struct queue *queue, bool deliver)
{
    for (size_t i = 0; i < settings.tuning.staging_slots; i++) {
        slot_empty(queue, &queue->slots[i], deliver);
        if (queue->slots[i].memory.bytes > MAX_KEPT_SLOT_BYTES)
            device_buffer_free(queue->device, &queue->slots[i].memory);
    }
    if (deliver && queue->last_deliveries.count > 0 && may_deliver(queue))
        vector_each (delivery, &queue->last_deliveries)
            host_copy(delivery->to, delivery->from, delivery->bytes);
    queue->last_deliveries.count = 0;
    if (queue->staged_bytes > 0)
        queue->expected_bytes = queue->staged_bytes;
    queue->current_slot = queue->staged_bytes = queue->batch.count = 0;
}

void staging_destroy(struct queue *queue)
{
    for (size_t i = 0; i < COUNT_OF(queue->slots); i++) {
        device_buffer_free(queue->device, &queue->slots[i].memory);
        vector_free(&queue->slots[i].deliveries);
        vector_free(&queue->slots[i].strided_deliveries);
    }
    vector_free(&queue->batch);
    vector_free(&queue->last_deliveries);
}
