/* Copies and fills. Each copy is a step of the queue, and costs two calls of the runtime. */
#include "amdgpu/queue.h"
#include "common/strided.h"

enum { WORD_BYTES = 4 };

struct copier {
    struct ferry_queue *queue;
    hsa_agent_t destination;
    hsa_agent_t source;
    hsa_amd_copy_direction_t direction;
};

/* The runtime chooses the engine by the two agents. With the CPU named as one of them, uploads and
 * downloads get different engines, and so can overlap. */
static struct copier copier_for(struct ferry_queue *queue, enum ferry_direction direction)
{
    hsa_agent_t gpu = queue->device->gpu->agent, cpu = queue->device->gpu->host.owner;
    if (direction == FERRY_TO_DEVICE)
        return (struct copier){queue, gpu, cpu, hsaHostToDevice};
    if (direction == FERRY_TO_HOST)
        return (struct copier){queue, cpu, gpu, hsaDeviceToHost};
    return (struct copier){queue, gpu, gpu, hsaDeviceToDevice};
}

static enum ferry_status copy_row(void *context, const struct ferry_copy *copy)
{
    const struct copier *copier = context;
    struct ferry_queue *queue = copier->queue;
    struct step *step;
    TRY(queue_prepare_step(queue, &step));
    const hsa_signal_t *predecessor = queue_predecessor(queue);
    TRY(ROCM_CALL(hsa_amd_memory_async_copy, copy->to, copier->destination, copy->from,
                  copier->source, copy->bytes, predecessor != NULL, predecessor, step->signal));
    queue_commit_copy(queue);
    return FERRY_OK;
}

/* The copy engine wants bases and pitches in whole words; a byte offset makes up the rest. */
static bool describe_side(const struct ferry_strided_copy *box, const void *address,
                          const size_t pitch[2], hsa_pitched_ptr_t *side, hsa_dim3_t *offset)
{
    *offset = (hsa_dim3_t){.x = (uintptr_t)address % WORD_BYTES};
    *side = (hsa_pitched_ptr_t){.base = (char *)address - offset->x,
                                .pitch = pitch[0],
                                .slice = box->count[1] > 1 ? pitch[1] : 0};
    return pitch[0] % WORD_BYTES == 0 && offset->x + box->row_bytes <= pitch[0];
}

static enum ferry_status copy_rectangle(const struct copier *copier,
                                        const struct ferry_strided_copy *box)
{
    hsa_pitched_ptr_t to, from;
    hsa_dim3_t to_offset, from_offset;
    if (!describe_side(box, box->to, box->to_pitch, &to, &to_offset) ||
        !describe_side(box, box->from, box->from_pitch, &from, &from_offset) ||
        (box->row_bytes | box->count[0] | box->count[1]) > INT32_MAX)
        return FERRY_UNSUPPORTED;
    hsa_dim3_t range = {(uint32_t)box->row_bytes, (uint32_t)box->count[0], (uint32_t)box->count[1]};

    struct ferry_queue *queue = copier->queue;
    struct step *step;
    TRY(queue_prepare_step(queue, &step));
    const hsa_signal_t *predecessor = queue_predecessor(queue);
    /* It refuses pitches beyond the engine's limits, and everything if that engine is off. */
    if (hsa.hsa_amd_memory_async_copy_rect(&to, &to_offset, &from, &from_offset, &range,
                                           queue->device->gpu->agent, copier->direction,
                                           predecessor != NULL, predecessor,
                                           step->signal) != HSA_STATUS_SUCCESS)
        return FERRY_UNSUPPORTED;
    queue_commit_copy(queue);
    return FERRY_OK;
}

static enum ferry_status copy_box(void *context, const struct ferry_strided_copy *box)
{
    enum ferry_status status = copy_rectangle(context, box);
    if (status != FERRY_UNSUPPORTED || box->count[1] > 1 || box->count[0] <= WORD_BYTES)
        return status;
    /* Every fourth row is a whole number of words apart, whatever the pitch. */
    for (size_t first = 0; first < WORD_BYTES; first++) {
        struct ferry_strided_copy rows = strided_slice(box, 0, first);
        rows.count[0] = (box->count[0] - first + WORD_BYTES - 1) / WORD_BYTES;
        rows.to_pitch[0] *= WORD_BYTES;
        rows.from_pitch[0] *= WORD_BYTES;
        TRY(copy_rectangle(context, &rows));
    }
    return FERRY_OK;
}

enum ferry_status amdgpu_copy(struct ferry_queue *queue, const struct ferry_transfer *transfer)
{
    struct copier copier = copier_for(queue, transfer->direction);
    if (transfer->direction == FERRY_DEVICE_TO_DEVICE &&
        transfer->source->gpu != queue->device->gpu) {
        TRY(amdgpu_share_transfer(queue->device, transfer));
        copier.source = transfer->source->gpu->agent;
    }
    for (size_t i = 0; i < transfer->copy_count; i++)
        TRY(copy_row(&copier, &transfer->copies[i]));
    const struct strided_engine engine = {copy_box, copy_row, &copier};
    for (size_t i = 0; i < transfer->strided_count; i++)
        TRY(strided_submit(&engine, &transfer->strided[i]));
    return FERRY_OK;
}

/* The runtime's fill is not queued, and writes only whole aligned words. */
enum ferry_status amdgpu_fill(struct ferry_queue *queue, void *address, uint8_t value, size_t bytes)
{
    TRY(amdgpu_wait(queue, FERRY_TICKET_ALL, FERRY_WAIT_SLEEP));
    uint32_t *word = queue_spare_word(queue);
    *word = value * 0x01010101u;

    size_t head = -(uintptr_t)address % WORD_BYTES;
    head = head < bytes ? head : bytes;
    size_t words = (bytes - head) / WORD_BYTES, tail = (bytes - head) % WORD_BYTES;
    if (words)
        TRY(ROCM_CALL(hsa_amd_memory_fill, (char *)address + head, *word, words));
    struct copier copier = copier_for(queue, FERRY_TO_DEVICE);
    if (head)
        TRY(copy_row(&copier, &(struct ferry_copy){address, word, head}));
    if (tail)
        TRY(copy_row(&copier, &(struct ferry_copy){(char *)address + bytes - tail, word, tail}));
    return FERRY_OK;
}
