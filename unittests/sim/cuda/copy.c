/* Copies and fills. Both ends are checked when one is submitted, and again when it runs. Nothing is
 * promised about when an asynchronous copy reads pageable memory, so it reads it late too. */
#include "standin.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct end {
    uintptr_t address;
    CUmemorytype type;
    size_t pitch[2]; /* of rows and planes */
    bool pageable;
};

struct shape {
    size_t row_bytes;
    size_t count[2];
};

struct piece {
    struct end to;
    struct end from; /* unused by a fill */
    struct shape shape;
};

struct transfer {
    struct operation operation;
    uint32_t pattern;
    size_t pattern_bytes; /* 0 for a copy */
    void *staged;         /* what the first piece copies from, if the driver took a copy */
    size_t piece_count;
    struct piece pieces[];
};

static size_t extent_of(const struct end *end, const struct shape *shape)
{
    return (shape->count[1] - 1) * end->pitch[1] + (shape->count[0] - 1) * end->pitch[0] +
           shape->row_bytes;
}

static CUresult end_check(const char *function, struct end *end, const struct shape *shape)
{
    size_t extent = extent_of(end, shape);
    const struct sim_region *region = sim_memory_find(end->address, 1);
    const char *problem = NULL;
    end->pageable = !region;
    if (region && !sim_memory_holding(end->address, extent))
        problem = "run past the end of their allocation";
    else if (region && region->kind == SIM_MEMORY_HEAP)
        problem = "came from malloc in a kernel";
    else if (region && end->type == CU_MEMORYTYPE_HOST && (uintptr_t)region->bytes != region->base)
        problem = "are not host memory";
    else if (!region && end->type == CU_MEMORYTYPE_DEVICE)
        problem = "are not device memory";
    else if (!region && !(sim_memory_host_can_read(end->address) &&
                          sim_memory_host_can_read(end->address + extent - 1)))
        problem = "are not allocated, or already freed";
    if (!problem)
        return CUDA_SUCCESS;
    return sim_refuse(CUDA_ERROR_INVALID_VALUE, "%s: %zu bytes at %#" PRIxPTR " %s", function,
                      extent, end->address, problem);
}

static char *row_bytes(const struct end *end, const struct shape *shape, size_t row)
{
    uintptr_t address = end->address + row % shape->count[0] * end->pitch[0] +
                        row / shape->count[0] * end->pitch[1];
    if (end->pageable)
        return (char *)address;
    struct sim_region *region = sim_memory_holding(address, shape->row_bytes);
    if (!region)
        sim_violation("memory at %#" PRIxPTR " was freed or unpinned before a copy or fill that "
                      "uses it had completed",
                      address);
    return sim_memory_bytes(region, address, shape->row_bytes);
}

static void piece_run(const struct transfer *transfer, const struct piece *piece)
{
    const struct shape *shape = &piece->shape;
    for (size_t row = 0; row < shape->count[0] * shape->count[1]; row++) {
        char *to = row_bytes(&piece->to, shape, row);
        if (transfer->pattern_bytes == 0)
            memmove(to, row_bytes(&piece->from, shape, row), shape->row_bytes);
        else if (transfer->pattern_bytes == 1)
            memset(to, (int)transfer->pattern, shape->row_bytes);
        else
            for (size_t at = 0; at < shape->row_bytes; at += transfer->pattern_bytes)
                memcpy(to + at, &transfer->pattern, transfer->pattern_bytes);
    }
}

/* A batch has no order, so it runs backwards. */
static CUresult transfer_run(struct operation *operation, enum sim_progress *progress)
{
    (void)progress;
    const struct transfer *transfer = (struct transfer *)operation;
    for (size_t i = transfer->piece_count; i-- > 0;)
        piece_run(transfer, &transfer->pieces[i]);
    return CUDA_SUCCESS;
}

static void transfer_clean_up(struct operation *operation)
{
    free(((struct transfer *)operation)->staged);
}

static struct transfer *transfer_create(size_t room)
{
    struct transfer *transfer =
        operation_create(sizeof *transfer + room * sizeof *transfer->pieces, transfer_run);
    transfer->operation.clean_up = transfer_clean_up;
    return transfer;
}

static CUresult piece_check(const char *function, const struct transfer *transfer,
                            struct piece *piece)
{
    CHECK(end_check(function, &piece->to, &piece->shape));
    if (transfer->pattern_bytes > 0)
        return CUDA_SUCCESS;
    CHECK(end_check(function, &piece->from, &piece->shape));
    size_t bytes = piece->shape.row_bytes;
    if (piece->to.address - piece->from.address < bytes ||
        piece->from.address - piece->to.address < bytes)
        sim_violation("%s: the source and the destination overlap", function);
    return CUDA_SUCCESS;
}

/* Frees the transfer if the piece is bad. */
static CUresult transfer_add(const char *function, struct transfer *transfer, struct piece piece)
{
    if (piece.shape.row_bytes == 0 || piece.shape.count[0] == 0 || piece.shape.count[1] == 0)
        return CUDA_SUCCESS;
    CUresult checked = piece_check(function, transfer, &piece);
    if (checked == CUDA_SUCCESS)
        transfer->pieces[transfer->piece_count++] = piece;
    else
        free(transfer);
    return checked;
}

static struct piece linear(uintptr_t to, CUmemorytype to_type, uintptr_t from,
                           CUmemorytype from_type, size_t bytes)
{
    return (struct piece){
        {.address = to, .type = to_type}, {.address = from, .type = from_type}, {bytes, {1, 1}}};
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
    struct end *from = &transfer->pieces[0].from;
    const struct sim_region *source = sim_memory_find(piece.from.address, 1);
    const struct sim_region *target = sim_memory_find(piece.to.address, 1);
    bool returns_early = target && (uintptr_t)target->bytes != target->base &&
                         (!source || (uintptr_t)source->bytes != source->base);
    if (returns_early && from->pageable) {
        stream_drain(stream);
        size_t bytes = piece.shape.row_bytes;
        transfer->staged = memcpy(sim_allocate(bytes), (void *)from->address, bytes);
        from->address = (uintptr_t)transfer->staged;
    }
    operation_submit(&transfer->operation, stream);
    return returns_early ? context->fault : stream_drain(stream);
}

/* The stand-in's parameters are named by their roles; cuda.h's vary from function to function. */
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, bugprone-macro-parentheses)
#define LINEAR_COPY(now, later, to_type, to_kind, from_type, from_kind)         \
    static struct piece later##_piece(to_type to, from_type from, size_t bytes) \
    {                                                                           \
        return linear((uintptr_t)to, CU_MEMORYTYPE_##to_kind, (uintptr_t)from,  \
                      CU_MEMORYTYPE_##from_kind, bytes);                        \
    }                                                                           \
    CUresult now(to_type to, from_type from, size_t bytes)                      \
    {                                                                           \
        CONTEXT_CALL(context);                                                  \
        return copy_now(__func__, context, later##_piece(to, from, bytes));     \
    }                                                                           \
    CUresult later(to_type to, from_type from, size_t bytes, CUstream stream)   \
    {                                                                           \
        STREAM_CALL(stream);                                                    \
        return copy_submit(__func__, stream, later##_piece(to, from, bytes));   \
    }

LINEAR_COPY(cuMemcpy, cuMemcpyAsync, CUdeviceptr, UNIFIED, CUdeviceptr, UNIFIED)
LINEAR_COPY(cuMemcpyHtoD, cuMemcpyHtoDAsync, CUdeviceptr, DEVICE, const void *, HOST)
LINEAR_COPY(cuMemcpyDtoH, cuMemcpyDtoHAsync, void *, HOST, CUdeviceptr, DEVICE)
LINEAR_COPY(cuMemcpyDtoD, cuMemcpyDtoDAsync, CUdeviceptr, DEVICE, CUdeviceptr, DEVICE)

static CUresult fill_submit(const char *function, CUstream stream, struct piece piece,
                            uint32_t pattern, size_t pattern_bytes)
{
    if ((piece.to.address | piece.to.pitch[0]) % pattern_bytes != 0)
        return sim_refuse(CUDA_ERROR_INVALID_VALUE, "%s: the destination is misaligned", function);
    struct transfer *transfer = transfer_create(1);
    transfer->pattern = pattern;
    transfer->pattern_bytes = pattern_bytes;
    CHECK(transfer_add(function, transfer, piece));
    operation_submit(&transfer->operation, stream);
    return CUDA_SUCCESS;
}

#define FILL_PIECE(pitch, width, height)                             \
    (struct piece)                                                   \
    {                                                                \
        .to = {to, CU_MEMORYTYPE_DEVICE, {pitch}, false}, .shape = { \
            (width) * sizeof value,                                  \
            {height, 1}                                              \
        }                                                            \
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
           (region->owner == context->device || (uintptr_t)region->bytes == region->base);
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
static CUresult end_of_box(const struct shape *shape, CUmemorytype type, const void *host,
                           CUdeviceptr device, const size_t corner[3], size_t pitch, size_t height,
                           struct end *end)
{
    if (type != CU_MEMORYTYPE_HOST && type != CU_MEMORYTYPE_DEVICE && type != CU_MEMORYTYPE_UNIFIED)
        return REFUSE(INVALID_VALUE, "memory type %d", type);
    if (pitch > MAX_PITCH || pitch < corner[0] + shape->row_bytes)
        return REFUSE(INVALID_VALUE, "the pitch %zu is below the width or above the limit", pitch);
    if (height < corner[1] + shape->count[0])
        return REFUSE(INVALID_VALUE, "planes of %zu rows are lower than the copy", height);
    uintptr_t base = type == CU_MEMORYTYPE_HOST ? (uintptr_t)host : device;
    *end = (struct end){base + (corner[2] * height + corner[1]) * pitch + corner[0],
                        type,
                        {pitch, pitch * height},
                        false};
    return CUDA_SUCCESS;
}

#define END_OF_BOX(copy, side, z, height, end)                                                   \
    end_of_box(&piece.shape, (copy)->side##MemoryType, (copy)->side##Host, (copy)->side##Device, \
               (size_t[]){(copy)->side##XInBytes, (copy)->side##Y, z}, (copy)->side##Pitch,      \
               height, end)

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D *pCopy, CUstream hStream)
{
    STREAM_CALL(hStream);
    struct piece piece = {.shape = {pCopy->WidthInBytes, {pCopy->Height, 1}}};
    CHECK(END_OF_BOX(pCopy, dst, 0, pCopy->dstY + pCopy->Height, &piece.to));
    CHECK(END_OF_BOX(pCopy, src, 0, pCopy->srcY + pCopy->Height, &piece.from));
    return copy_submit(__func__, hStream, piece);
}

CUresult cuMemcpy3DAsync(const CUDA_MEMCPY3D *pCopy, CUstream hStream)
{
    STREAM_CALL(hStream);
    if (pCopy->srcLOD || pCopy->dstLOD || pCopy->reserved0 || pCopy->reserved1)
        return REFUSE(INVALID_VALUE, "a field that must be zero is not");
    struct piece piece = {.shape = {pCopy->WidthInBytes, {pCopy->Height, pCopy->Depth}}};
    CHECK(END_OF_BOX(pCopy, dst, pCopy->dstZ, pCopy->dstHeight, &piece.to));
    CHECK(END_OF_BOX(pCopy, src, pCopy->srcZ, pCopy->srcHeight, &piece.from));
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
