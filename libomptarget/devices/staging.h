/* Copies between the program's pageable memory and an asynchronous device. They pass through a ring
 * of pinned slots: small ones side by side in one slot, large ones slot by slot, so that the host
 * fills or empties one slot while the device works on another. */
#ifndef FERRY_DEVICES_STAGING_H
#define FERRY_DEVICES_STAGING_H

#include "devices/queue.h"

/* The context of a strided_visitor that submits copies. */
struct queue_job {
    struct queue *queue;
    enum ferry_direction direction;
};

static inline const void *piece_source(const struct piece *piece)
{
    return piece->is_value ? (const void *)&piece->host : piece->host;
}

MUST_CHECK enum ferry_status staging_copy_pieces(struct queue *queue,
                                                 enum ferry_direction direction,
                                                 struct piece *pieces, size_t count);
MUST_CHECK enum ferry_status staging_copy_strided(struct queue *queue,
                                                  enum ferry_direction direction,
                                                  const struct ferry_strided_copy *copy);

/* Empties the ring once the queue is idle. Downloads are dropped unless `deliver` is set. */
void staging_drain(struct queue *queue, bool deliver);
void staging_destroy(struct queue *queue);

#endif
