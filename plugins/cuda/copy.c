/* Copies and fills. With unified addressing the driver tells each direction from the pointers. */
#include "common/strided.h"
#include "cuda/cuda_plugin.h"

struct copier {
    struct ferry_queue *queue;
    struct ferry_device *peer; /* the GPU that is read, when that is not the queue's own */
};

/* Answers CUDA_ERROR_NOT_SUPPORTED if the driver has no batch call. */
static CUresult submit_as_batch(struct ferry_queue *queue, size_t count)
{
#if CUDA_HAS_BATCH_HEADERS
    struct copy_batch *batch = &queue->batch;
    CUmemcpyAttributes_v1 attributes = {.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
    size_t first = 0, failed;
    if (cuda.copy_batch_13 && queue->device->driver_version >= 13000)
        return cuda.copy_batch_13(batch->to, batch->from, batch->bytes, count, &attributes, &first,
                                  1, queue->stream);
    if (cuda.copy_batch_12 && queue->device->driver_version >= 12080)
        return cuda.copy_batch_12(batch->to, batch->from, batch->bytes, count, &attributes, &first,
                                  1, &failed, queue->stream);
#else
    (void)queue, (void)count;
#endif
    return CUDA_ERROR_NOT_SUPPORTED;
}

static enum ferry_status flush_batch(const struct copier *copier)
{
    struct ferry_queue *queue = copier->queue;
    struct copy_batch *batch = &queue->batch;
    size_t count = batch->count;
    batch->count = 0;
    if (count > 1 && !copier->peer && !queue->batch_refused) {
        CUresult result = submit_as_batch(queue, count);
        if (result != CUDA_ERROR_NOT_SUPPORTED)
            return cuda_check(result, "cuMemcpyBatchAsync");
        queue->batch_refused = true;
    }
    for (size_t i = 0; i < count; i++) {
        if (copier->peer)
            TRY(CUDA_CALL(cuMemcpyPeerAsync, batch->to[i], queue->device->context, batch->from[i],
                          copier->peer->context, batch->bytes[i], queue->stream));
        else
            TRY(CUDA_CALL(cuMemcpyAsync, batch->to[i], batch->from[i], batch->bytes[i],
                          queue->stream));
    }
    return FERRY_OK;
}

/* Neighbours are not joined: they may lie in different allocations, and one copy cannot. */
static enum ferry_status add_to_batch(void *context, const struct ferry_copy *copy)
{
    const struct copier *copier = context;
    struct copy_batch *batch = &copier->queue->batch;
    batch->to[batch->count] = (CUdeviceptr)copy->to;
    batch->from[batch->count] = (CUdeviceptr)copy->from;
    batch->bytes[batch->count] = copy->bytes;
    return ++batch->count == COPY_BATCH_SIZE ? flush_batch(copier) : FERRY_OK;
}

static enum ferry_status copy_box(void *context, const struct ferry_strided_copy *box)
{
    const struct copier *copier = context;
    /* CU_DEVICE_ATTRIBUTE_MAX_PITCH is an int. */
    if (box->to_pitch[0] > INT32_MAX || box->from_pitch[0] > INT32_MAX)
        return FERRY_UNSUPPORTED;
    CUDA_MEMCPY3D copy = {
        .srcMemoryType = CU_MEMORYTYPE_UNIFIED,
        .srcDevice = (CUdeviceptr)box->from,
        .srcPitch = box->from_pitch[0],
        .srcHeight = box->from_pitch[1] / box->from_pitch[0],
        .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
        .dstDevice = (CUdeviceptr)box->to,
        .dstPitch = box->to_pitch[0],
        .dstHeight = box->to_pitch[1] / box->to_pitch[0],
        .WidthInBytes = box->row_bytes,
        .Height = box->count[0],
        .Depth = box->count[1],
    };
    CUresult result = cuda.cuMemcpy3DAsync(&copy, copier->queue->stream);
    /* The driver may refuse pitches that it did not choose itself. If an address is at fault
     * instead, the smaller pieces will say so. */
    return result == CUDA_ERROR_INVALID_VALUE ? FERRY_UNSUPPORTED
                                              : cuda_check(result, "cuMemcpy3DAsync");
}

/* Only speed depends on this: without direct access the driver copies through the host. */
static void try_direct_access(struct ferry_device *device, const struct ferry_device *peer)
{
    uint64_t bit = UINT64_C(1) << (unsigned)peer->handle % 64;
    if (atomic_fetch_or_explicit(&device->peers_tried, bit, memory_order_relaxed) & bit)
        return;
    int possible = 0;
    cuda.cuDeviceCanAccessPeer(&possible, device->handle, peer->handle);
    if (possible)
        cuda.cuCtxEnablePeerAccess(peer->context, 0);
}

enum ferry_status cuda_copy(struct ferry_queue *queue, const struct ferry_transfer *transfer)
{
    struct copier copier = {.queue = queue};
    if (transfer->direction == FERRY_DEVICE_TO_DEVICE &&
        transfer->source->context != queue->device->context) {
        copier.peer = transfer->source;
        try_direct_access(queue->device, copier.peer);
    }
    queue->batch.count = 0; /* a failed call may have left some */
    for (size_t i = 0; i < transfer->copy_count; i++)
        TRY(add_to_batch(&copier, &transfer->copies[i]));
    const struct strided_engine engine = {copy_box, add_to_batch, &copier};
    for (size_t i = 0; i < transfer->strided_count; i++)
        TRY(strided_submit(&engine, &transfer->strided[i]));
    return flush_batch(&copier);
}

enum ferry_status cuda_fill(struct ferry_queue *queue, void *address, uint8_t value, size_t bytes)
{
    return CUDA_CALL(cuMemsetD8Async, (CUdeviceptr)address, value, bytes, queue->stream);
}
