/* Copies and fills. Both ends are checked when one is submitted, and again when it runs. Nothing is
 * promised about when an asynchronous copy reads pageable memory, so it reads it late too. */
#include "engine/copy.h"
#include "standin.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* A copy, and what its caller says the two ends are. */
struct piece {
    struct sim_copy copy;
    CUmemorytype to_type;
    CUmemorytype from_type;
};

struct transfer {
    struct operation operation;
    uint32_t pattern;
    size_t pattern_bytes; /* 0 for a copy */
    void *staged;         /* what the first copy reads, if the driver has taken its source */
    size_t count;
    struct sim_copy copies[];
};

static CUresult end_check(const char *function, const struct sim_copy *copy,
                          struct sim_copy_end *end, CUmemorytype type)
{
    const struct sim_region *region = sim_memory_find(end->address, 1);
    const char *problem = sim_copy_end_problem(copy, end);
    if (region && region->kind == SIM_MEMORY_HEAP)
        problem = "came from malloc in a kernel";
    else if (region && type == CU_MEMORYTYPE_HOST && !sim_memory_is_host(region))
        problem = "are not host memory";
    else if (!region && !problem && type == CU_MEMORYTYPE_DEVICE)
        problem = "are not device memory";
    if (!problem)
        return CUDA_SUCCESS;
    return sim_refuse(CUDA_ERROR_INVALID_VALUE, "%s: %zu bytes at %#" PRIxPTR " %s", function,
                      sim_copy_extent(copy, end), end->address, problem);
}

/* A batch has no order, so it runs backwards. */
static CUresult transfer_run(struct operation *operation, enum sim_progress *progress)
{
    (void)progress;
    const struct transfer *transfer = (struct transfer *)operation;
    for (size_t i = transfer->count; i-- > 0;) {
        if (transfer->pattern_bytes > 0)
            sim_fill_run(&transfer->copies[i], transfer->pattern, transfer->pattern_bytes);
        else
            sim_copy_run(&transfer->copies[i]);
    }
    return CUDA_SUCCESS;
}

static void transfer_clean_up(struct operation *operation)
{
    free(((struct transfer *)operation)->staged);
}

static struct transfer *transfer_create(size_t room)
{
    struct transfer *transfer =
        operation_create(sizeof *transfer + room * sizeof *transfer->copies, transfer_run);
    transfer->operation.clean_up = transfer_clean_up;
    return transfer;
}

static CUresult piece_check(const char *function, struct piece *piece, bool is_fill)
{
    CHECK(end_check(function, &piece->copy, &piece->copy.to, piece->to_type));
    if (is_fill)
        return CUDA_SUCCESS;
    CHECK(end_check(function, &piece->copy, &piece->copy.from, piece->from_type));
    sim_copy_check_overlap(function, &piece->copy);
    return CUDA_SUCCESS;
}

/* Frees the transfer if the piece is bad. */
static CUresult transfer_add(const char *function, struct transfer *transfer, struct piece piece)
{
    if (sim_copy_is_empty(&piece.copy))
        return CUDA_SUCCESS;
    CUresult checked = piece_check(function, &piece, transfer->pattern_bytes > 0);
    if (checked == CUDA_SUCCESS)
        transfer->copies[transfer->count++] = piece.copy;
    else
        free(transfer);
    return checked;
}

static CUresult copy_submit(const char *function, CUstream stream, struct piece piece)
{
    struct transfer *transfer = transfer_create(1);
    CHECK(transfer_add(function, transfer, piece));
    operation_submit(&transfer->operation, stream);
    return CUDA_SUCCESS;
}

/* A synchronous copy waits for the legacy stream and then for itself, except that an upload from
 * pageable memory is only staged, and a copy between device buffers only queued. */
static CUresult copy_now(const char *function, CUcontext context, struct piece piece)
{
    struct transfer *transfer = transfer_create(1);
    CHECK(transfer_add(function, transfer, piece));
    CUstream stream = context->legacy_stream;
    struct sim_copy_end *from = &transfer->copies[0].from;
    const struct sim_region *source = sim_memory_find(piece.copy.from.address, 1);
    const struct sim_region *target = sim_memory_find(piece.copy.to.address, 1);
    bool returns_early =
        target && !sim_memory_is_host(target) && (!source || !sim_memory_is_host(source));
    if (returns_early && from->pageable) {
        stream_drain(stream);
        size_t bytes = piece.copy.row_bytes;
        transfer->staged = memcpy(sim_allocate(bytes), (void *)from->address, bytes);
        from->address = (uintptr_t)transfer->staged;
    }
    operation_submit(&transfer->operation, stream);
    return returns_early ? context->fault : stream_drain(stream);
}

/* The stand-in's parameters are named by their roles; cuda.h's vary from function to function. */
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, bugprone-macro-parentheses)
#define LINEAR_COPY(now, later, to_type, to_kind, from_type, from_kind)               \
    static struct piece later##_piece(to_type to, from_type from, size_t bytes)       \
    {                                                                                 \
        return (struct piece){sim_copy_linear((uintptr_t)to, (uintptr_t)from, bytes), \
                              CU_MEMORYTYPE_##to_kind, CU_MEMORYTYPE_##from_kind};    \
    }                                                                                 \
    CUresult now(to_type to, from_type from, size_t bytes)                            \
    {                                                                                 \
        CONTEXT_CALL(context);                                                        \
        return copy_now(__func__, context, later##_piece(to, from, bytes));           \
    }                                                                                 \
    CUresult later(to_type to, from_type from, size_t bytes, CUstream stream)         \
    {                                                                                 \
        STREAM_CALL(stream);                                                          \
        return copy_submit(__func__, stream, later##_piece(to, from, bytes));         \
    }

LINEAR_COPY(cuMemcpy, cuMemcpyAsync, CUdeviceptr, UNIFIED, CUdeviceptr, UNIFIED)
LINEAR_COPY(cuMemcpyHtoD, cuMemcpyHtoDAsync, CUdeviceptr, DEVICE, const void *, HOST)
LINEAR_COPY(cuMemcpyDtoH, cuMemcpyDtoHAsync, void *, HOST, CUdeviceptr, DEVICE)
LINEAR_COPY(cuMemcpyDtoD, cuMemcpyDtoDAsync, CUdeviceptr, DEVICE, CUdeviceptr, DEVICE)

static CUresult fill_submit(const char *function, CUstream stream, struct piece piece,
                            uint32_t pattern, size_t pattern_bytes)
{
    if ((piece.copy.to.address | piece.copy.to.pitch[0]) % pattern_bytes != 0)
        return sim_refuse(CUDA_ERROR_INVALID_VALUE, "%s: the destination is misaligned", function);
    struct transfer *transfer = transfer_create(1);
    transfer->pattern = pattern;
    transfer->pattern_bytes = pattern_bytes;
    CHECK(transfer_add(function, transfer, piece));
    operation_submit(&transfer->operation, stream);
    return CUDA_SUCCESS;
}

#define FILL_PIECE(pitch, width, height)                                   \
    (struct piece)                                                         \
    {                                                                      \
        .copy = {.to = {to, {pitch}, false},                               \
                 .row_bytes = (width) * sizeof value,                      \
                 .count = {height, 1}},                                    \
        .to_type = CU_MEMORYTYPE_DEVICE, .from_type = CU_MEMORYTYPE_DEVICE \
    }
#define FILL(bits)                                                                          \
    CUresult cuMemsetD##bits##Async(CUdeviceptr to, uint##bits##_t value, size_t count,     \
                                    CUstream stream)                                        \
    {                                                                                       \
        STREAM_CALL(stream);                                                                \
        return fill_submit(__func__, stream, FILL_PIECE(0, count, 1), value, sizeof value); \
    }                                                                                       \
    CUresult cuMemsetD2D##bits##Async(CUdeviceptr to, size_t pitch, uint##bits##_t value,   \
                                      size_t width, size_t height, CUstream stream)         \
    {                                                                                       \
        STREAM_CALL(stream);                                                                \
        return fill_submit(__func__, stream, FILL_PIECE(pitch, width, height), value,       \
                           sizeof value);                                                   \
    }

FILL(8)
FILL(16)
FILL(32)
// NOLINTEND(readability-inconsistent-declaration-parameter-name, bugprone-macro-parentheses)

static bool is_owned_by(CUdeviceptr address, CUcontext context)
{
    const struct sim_region *region = sim_memory_find(address, 1);
    return context_check(context) == CUDA_SUCCESS && region &&
           (region->owner == context->device || sim_memory_is_host(region));
}

CUresult cuMemcpyPeerAsync(CUdeviceptr dstDevice, CUcontext dstContext, CUdeviceptr srcDevice,
                           CUcontext srcContext, size_t ByteCount, CUstream hStream)
{
    STREAM_CALL(hStream);
    if (!is_owned_by(dstDevice, dstContext) || !is_owned_by(srcDevice, srcContext))
        return REFUSE(INVALID_VALUE, "an address does not belong to the context given with it");
    return copy_submit(__func__, hStream, cuMemcpyDtoDAsync_piece(dstDevice, srcDevice, ByteCount));
}

/* `corner` is in bytes, rows and planes. */
static CUresult end_of_box(const struct sim_copy *shape, CUmemorytype type, const void *host,
                           CUdeviceptr device, const size_t corner[3], size_t pitch, size_t height,
                           struct sim_copy_end *end)
{
    if (type != CU_MEMORYTYPE_HOST && type != CU_MEMORYTYPE_DEVICE && type != CU_MEMORYTYPE_UNIFIED)
        return REFUSE(INVALID_VALUE, "memory type %d", type);
    if (pitch > MAX_PITCH || pitch < corner[0] + shape->row_bytes)
        return REFUSE(INVALID_VALUE, "the pitch %zu is below the width or above the limit", pitch);
    if (height < corner[1] + shape->count[0])
        return REFUSE(INVALID_VALUE, "planes of %zu rows are lower than the copy", height);
    uintptr_t base = type == CU_MEMORYTYPE_HOST ? (uintptr_t)host : device;
    *end = (struct sim_copy_end){base + (corner[2] * height + corner[1]) * pitch + corner[0],
                                 {pitch, pitch * height},
                                 false};
    return CUDA_SUCCESS;
}

#define END_OF_BOX(box, side, z, height, end)                                                    \
    end_of_box(&piece.copy, (box)->side##MemoryType, (box)->side##Host, (box)->side##Device,     \
               (size_t[]){(box)->side##XInBytes, (box)->side##Y, z}, (box)->side##Pitch, height, \
               end)

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D *pCopy, CUstream hStream)
{
    STREAM_CALL(hStream);
    struct piece piece = {{.row_bytes = pCopy->WidthInBytes, .count = {pCopy->Height, 1}},
                          pCopy->dstMemoryType,
                          pCopy->srcMemoryType};
    CHECK(END_OF_BOX(pCopy, dst, 0, pCopy->dstY + pCopy->Height, &piece.copy.to));
    CHECK(END_OF_BOX(pCopy, src, 0, pCopy->srcY + pCopy->Height, &piece.copy.from));
    return copy_submit(__func__, hStream, piece);
}

CUresult cuMemcpy3DAsync(const CUDA_MEMCPY3D *pCopy, CUstream hStream)
{
    STREAM_CALL(hStream);
    if (pCopy->srcLOD || pCopy->dstLOD || pCopy->reserved0 || pCopy->reserved1)
        return REFUSE(INVALID_VALUE, "a field that must be zero is not");
    struct piece piece = {
        {.row_bytes = pCopy->WidthInBytes, .count = {pCopy->Height, pCopy->Depth}},
        pCopy->dstMemoryType,
        pCopy->srcMemoryType};
    CHECK(END_OF_BOX(pCopy, dst, pCopy->dstZ, pCopy->dstHeight, &piece.copy.to));
    CHECK(END_OF_BOX(pCopy, src, pCopy->srcZ, pCopy->srcHeight, &piece.copy.from));
    return copy_submit(__func__, hStream, piece);
}

static CUresult batch_attributes_check(const CUmemcpyAttributes *attributes, const size_t *starts,
                                       size_t attribute_count, size_t copy_count)
{
    if (attribute_count == 0 || starts[0] != 0)
        return REFUSE(INVALID_VALUE, "the first copy has no attributes");
    for (size_t i = 0; i < attribute_count; i++) {
        if (starts[i] >= copy_count || (i > 0 && starts[i] <= starts[i - 1]))
            return REFUSE(INVALID_VALUE, "attribute indices must rise, and name a copy");
        if (attributes[i].srcAccessOrder == CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL)
            return REFUSE(NOT_SUPPORTED, "reading during the call is not simulated");
        if (attributes[i].srcAccessOrder != CU_MEMCPY_SRC_ACCESS_ORDER_STREAM &&
            attributes[i].srcAccessOrder != CU_MEMCPY_SRC_ACCESS_ORDER_ANY)
            return REFUSE(INVALID_VALUE, "a copy has no source access order");
    }
    return CUDA_SUCCESS;
}

CUresult batch_submit(const struct batch *batch, CUstream stream)
{
    if (stream == stream->context->legacy_stream)
        return REFUSE(INVALID_VALUE, "a batch cannot use the legacy stream");
    CHECK(batch_attributes_check(batch->attributes, batch->attribute_starts, batch->attribute_count,
                                 batch->count));
    struct transfer *transfer = transfer_create(batch->count);
    for (size_t i = 0; i < batch->count; i++)
        CHECK(transfer_add("cuMemcpyBatchAsync", transfer,
                           cuMemcpyAsync_piece(batch->to[i], batch->from[i], batch->bytes[i])));
    operation_submit(&transfer->operation, stream);
    return CUDA_SUCCESS;
}

CUresult cuMemcpyBatchAsync(CUdeviceptr *dsts, CUdeviceptr *srcs, size_t *sizes, size_t count,
                            CUmemcpyAttributes *attrs, size_t *attrsIdxs, size_t numAttrs,
                            CUstream hStream)
{
    STREAM_CALL(hStream);
    driver_require(__func__, 13000);
    return batch_submit(&(struct batch){dsts, srcs, sizes, count, attrs, attrsIdxs, numAttrs},
                        hStream);
}
