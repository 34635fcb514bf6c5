#include "amdgpu/hardware_queue.h"

#include "amdgpu/fault.h"

#include <sched.h>
#include <string.h>

enum { DEFAULT_HARDWARE_QUEUES = 4, RING_PACKETS = 4096 };

void hardware_queue_pool_init(struct hardware_queue_pool *pool, hsa_agent_t agent)
{
    uint64_t limit = 0;
    plugin_services->read_setting("LIBOMPTARGET_AMDGPU_NUM_HSA_QUEUES", MAX_HARDWARE_QUEUES,
                                  &limit);
    *pool = (struct hardware_queue_pool){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .agent = agent,
        .limit = limit ? (uint32_t)limit : DEFAULT_HARDWARE_QUEUES,
    };
}

void hardware_queue_pool_destroy(struct hardware_queue_pool *pool)
{
    for (uint32_t i = 0; i < pool->limit; i++)
        if (pool->queues[i].ring && fault_allows_cleanup())
            hsa.hsa_queue_destroy(pool->queues[i].ring);
}

static enum ferry_status create_ring(hsa_agent_t agent, hsa_queue_t **ring)
{
    uint32_t packets;
    TRY(ROCM_CALL(hsa_agent_get_info, agent, HSA_AGENT_INFO_QUEUE_MAX_SIZE, &packets));
    hsa_queue_t *created;
    TRY(ROCM_CALL(hsa_queue_create, agent, packets < RING_PACKETS ? packets : RING_PACKETS,
                  HSA_QUEUE_TYPE_MULTI, fault_on_queue_error, NULL, UINT32_MAX, UINT32_MAX,
                  &created));
    /* Before the first packet, since nothing promises that a running queue notices the change. */
    enum ferry_status status = ROCM_CALL(hsa_amd_profiling_set_profiler_enabled, created, 1);
    if (status == FERRY_OK)
        *ring = created;
    else
        hsa.hsa_queue_destroy(created);
    return status;
}

enum ferry_status hardware_queue_acquire(struct hardware_queue_pool *pool,
                                         struct hardware_queue **queue)
{
    pthread_mutex_lock(&pool->lock);
    struct hardware_queue *best = &pool->queues[0];
    for (uint32_t i = 1; i < pool->limit; i++)
        if (pool->queues[i].users < best->users)
            best = &pool->queues[i];
    enum ferry_status status = best->ring ? FERRY_OK : create_ring(pool->agent, &best->ring);
    if (status == FERRY_OK) {
        best->users++;
        *queue = best;
    }
    pthread_mutex_unlock(&pool->lock);
    return status;
}

void hardware_queue_release(struct hardware_queue_pool *pool, struct hardware_queue *queue)
{
    pthread_mutex_lock(&pool->lock);
    queue->users--;
    pthread_mutex_unlock(&pool->lock);
}

uint16_t packet_header(hsa_packet_type_t type, bool after_earlier)
{
    return (uint16_t)(type << HSA_PACKET_HEADER_TYPE | after_earlier << HSA_PACKET_HEADER_BARRIER |
                      HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE |
                      HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE);
}

/* The real read index is fetched only once per lap of the ring, unless the ring is full. */
static enum ferry_status wait_for_room(struct hardware_queue *queue, uint64_t index)
{
    uint64_t read = atomic_load_explicit(&queue->known_read_index, memory_order_acquire);
    for (bool fetched = false; index >= read + queue->ring->size; fetched = true) {
        TRY(fault_check());
        if (fetched)
            sched_yield();
        read = hsa.hsa_queue_load_read_index_scacquire(queue->ring);
        atomic_store_explicit(&queue->known_read_index, read, memory_order_release);
    }
    return FERRY_OK;
}

enum ferry_status hardware_queue_submit(struct hardware_queue *queue, const union packet *packets,
                                        size_t count)
{
    hsa_queue_t *ring = queue->ring;
    uint64_t first = hsa.hsa_queue_add_write_index_relaxed(ring, count);
    uint64_t last = first + count - 1;
    TRY(wait_for_room(queue, last));
    for (size_t i = 0; i < count; i++) {
        union packet *slot = (union packet *)ring->base_address + ((first + i) & (ring->size - 1));
        const size_t header_bytes = sizeof slot->first_word;
        memcpy((char *)slot + header_bytes, (const char *)&packets[i] + header_bytes,
               sizeof *slot - header_bytes);
        __atomic_store_n(&slot->first_word, packets[i].first_word, __ATOMIC_RELEASE);
    }
    hsa.hsa_signal_store_screlease(ring->doorbell_signal, (hsa_signal_value_t)last);
    return FERRY_OK;
}
