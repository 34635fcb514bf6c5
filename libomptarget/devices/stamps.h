/* Times within an asynchronous queue's work, for observers. A stamp is a timed ticket. Taking one
 * waits for nothing; its time is read when the core next waits for its own reasons, which is always
 * before the ticket leaves FERRY_TICKET_WINDOW. While a queue's `stamps_finishes` is set, each
 * queue_finish takes a stamp before it waits. */
#ifndef FERRY_DEVICES_STAMPS_H
#define FERRY_DEVICES_STAMPS_H

#include "devices/queue.h"

/* Appends to the queue's `stamps`. The time stays 0 if the device fails to give it. */
void stamps_add(struct queue *queue);

/* Reads the times up to a ticket that has completed. */
void stamps_read(struct queue *queue, uint64_t completed_ticket);

static inline void stamps_clear(struct queue *queue)
{
    queue->stamps.count = queue->stamps_read = 0;
}

#endif
