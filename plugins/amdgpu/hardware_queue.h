/* AQL queues. A GPU schedules only a few well, so Ferry's queues share them. */
#ifndef FERRY_PLUGINS_AMDGPU_HARDWARE_QUEUE_H
#define FERRY_PLUGINS_AMDGPU_HARDWARE_QUEUE_H

#include "amdgpu/driver.h"

#include <pthread.h>

enum { MAX_HARDWARE_QUEUES = 32 };

union packet {
    hsa_kernel_dispatch_packet_t dispatch;
    hsa_barrier_and_packet_t barrier;
    uint32_t first_word; /* the header, which hands a packet to the GPU */
};

struct hardware_queue {
    hsa_queue_t *ring;
    _Atomic uint64_t known_read_index; /* never ahead of the real one */
    uint32_t users;                    /* guarded by the pool's lock */
};

struct hardware_queue_pool {
    pthread_mutex_t lock;
    hsa_agent_t agent;
    uint32_t limit;
    struct hardware_queue queues[MAX_HARDWARE_QUEUES];
};

void hardware_queue_pool_init(struct hardware_queue_pool *pool, hsa_agent_t agent);
void hardware_queue_pool_destroy(struct hardware_queue_pool *pool);

/* Gives the queue with the fewest users, and creates it at first use. */
enum ferry_status hardware_queue_acquire(struct hardware_queue_pool *pool,
                                         struct hardware_queue **queue);
void hardware_queue_release(struct hardware_queue_pool *pool, struct hardware_queue *queue);

/* The header of a packet that sees, and publishes to, the whole system. With `after_earlier` it
 * starts only when every packet ahead of it in the ring has completed. */
uint16_t packet_header(hsa_packet_type_t type, bool after_earlier);

/* Puts the packets into adjacent slots. Any number of threads may submit at once. */
enum ferry_status hardware_queue_submit(struct hardware_queue *queue, const union packet *packets,
                                        size_t count);

#endif
