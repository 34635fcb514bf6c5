#include "devices/stamps.h"

/* A failure here is not the construct's. If the device is at fault, the next wait says so. */
OUT_OF_LINE void stamps_add(struct queue *queue)
{
    uint64_t ticket = 0;
    if (queue_mark(queue, true, &ticket) != FERRY_OK)
        queue->busy = true;
    *vector_push(&queue->stamps) = (struct stamp){.ticket = ticket};
}

void stamps_read(struct queue *queue, uint64_t completed_ticket)
{
    for (; queue->stamps_read < queue->stamps.count; queue->stamps_read++) {
        struct stamp *stamp = &queue->stamps.data[queue->stamps_read];
        if (stamp->ticket > completed_ticket)
            return;
        if (stamp->ticket > 0)
            (void)queue->operations->ticket_time(queue->handle, stamp->ticket, &stamp->time_ns);
    }
}
