/* Older versions of functions, whose names cuda.h now redirects. Apart from the batch copy of CUDA
 * 12.8, they are here because LLVM's host library will not start without them. */
#include "standin.h"

#undef cuDeviceGetUuid
#undef cuDeviceTotalMem
#undef cuEventDestroy
#undef cuEventElapsedTime
#undef cuMemAllocHost
#undef cuMemGetInfo
#undef cuMemcpyBatchAsync

static unsigned saturated(size_t bytes)
{
    return bytes > UINT32_MAX ? UINT32_MAX : (unsigned)bytes;
}

EXPORT CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device)
{
    return cuDeviceGetUuid_v2(uuid, device);
}

EXPORT CUresult cuDeviceTotalMem(unsigned *bytes, CUdevice device)
{
    size_t total;
    CHECK(cuDeviceTotalMem_v2(&total, device));
    *bytes = saturated(total);
    return CUDA_SUCCESS;
}

EXPORT CUresult cuEventDestroy(CUevent event)
{
    return cuEventDestroy_v2(event);
}

EXPORT CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end)
{
    return cuEventElapsedTime_v2(milliseconds, start, end);
}

EXPORT CUresult cuMemAllocHost(void **address, unsigned bytes)
{
    return cuMemAllocHost_v2(address, bytes);
}

EXPORT CUresult cuMemGetInfo(unsigned *free_bytes, unsigned *total_bytes)
{
    size_t unused, total;
    CHECK(cuMemGetInfo_v2(&unused, &total));
    *free_bytes = saturated(unused);
    *total_bytes = saturated(total);
    return CUDA_SUCCESS;
}

EXPORT CUresult cuMemcpyBatchAsync(CUdeviceptr *to, CUdeviceptr *from, size_t *bytes, size_t count,
                                   CUmemcpyAttributes *attributes, size_t *attribute_starts,
                                   size_t attribute_count, size_t *failed_index, CUstream stream)
{
    STREAM_CALL(stream);
    driver_require(__func__, 12080);
    *failed_index = SIZE_MAX;
    return batch_submit(
        &(struct batch){to, from, bytes, count, attributes, attribute_starts, attribute_count},
        stream);
}

/* The devices report no support for virtual memory management. */
static CUresult unsupported(void)
{
    return CUDA_ERROR_NOT_SUPPORTED;
}

SIM_EXPORT_AS(cuMemAddressFree, unsupported);
SIM_EXPORT_AS(cuMemAddressReserve, unsupported);
SIM_EXPORT_AS(cuMemCreate, unsupported);
SIM_EXPORT_AS(cuMemGetAllocationGranularity, unsupported);
SIM_EXPORT_AS(cuMemMap, unsupported);
SIM_EXPORT_AS(cuMemRelease, unsupported);
SIM_EXPORT_AS(cuMemSetAccess, unsupported);
SIM_EXPORT_AS(cuMemUnmap, unsupported);
