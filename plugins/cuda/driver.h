/* The part of the CUDA driver API that the plugin calls. */
#ifndef FERRY_PLUGINS_CUDA_DRIVER_H
#define FERRY_PLUGINS_CUDA_DRIVER_H

#include "common/driver_library.h"

#include <cuda.h>
#include <cudaTypedefs.h>

/* Name, the suffix of the exported symbol, and the release that gave the symbol its signature.
 * Pinning both makes the plugin the same whichever headers it is built with. Every driver from
 * CUDA 12.0 on has all of these. */
#define CUDA_FUNCTIONS(X)                                    \
    X(cuInit, "", 2000)                                      \
    X(cuDriverGetVersion, "", 2020)                          \
    X(cuGetErrorName, "", 6000)                              \
    X(cuGetErrorString, "", 6000)                            \
    X(cuDeviceGetCount, "", 2000)                            \
    X(cuDeviceGet, "", 2000)                                 \
    X(cuDeviceGetName, "", 2000)                             \
    X(cuDeviceGetUuid, "_v2", 11040)                         \
    X(cuDeviceGetAttribute, "", 2000)                        \
    X(cuDeviceTotalMem, "_v2", 3020)                         \
    X(cuDeviceCanAccessPeer, "", 4000)                       \
    X(cuDevicePrimaryCtxRetain, "", 7000)                    \
    X(cuDevicePrimaryCtxRelease, "_v2", 11000)               \
    X(cuCtxSetCurrent, "", 4000)                             \
    X(cuCtxSetLimit, "", 3010)                               \
    X(cuCtxGetLimit, "", 3010)                               \
    X(cuCtxEnablePeerAccess, "", 4000)                       \
    X(cuModuleLoadDataEx, "", 2010)                          \
    X(cuModuleUnload, "", 2000)                              \
    X(cuModuleGetGlobal, "_v2", 3020)                        \
    X(cuModuleGetFunction, "", 2000)                         \
    X(cuFuncGetAttribute, "", 2020)                          \
    X(cuFuncSetAttribute, "", 9000)                          \
    X(cuOccupancyMaxActiveBlocksPerMultiprocessor, "", 6050) \
    X(cuLaunchKernel, "", 4000)                              \
    X(cuMemAlloc, "_v2", 3020)                               \
    X(cuMemAllocManaged, "", 6000)                           \
    X(cuMemFree, "_v2", 3020)                                \
    X(cuMemHostAlloc, "", 2020)                              \
    X(cuMemFreeHost, "", 2000)                               \
    X(cuMemHostRegister, "_v2", 6050)                        \
    X(cuMemHostUnregister, "", 4000)                         \
    X(cuPointerGetAttributes, "", 7000)                      \
    X(cuMemcpyAsync, "", 4000)                               \
    X(cuMemcpyPeerAsync, "", 4000)                           \
    X(cuMemcpy3DAsync, "_v2", 3020)                          \
    X(cuMemsetD8Async, "", 3020)                             \
    X(cuStreamCreate, "", 2000)                              \
    X(cuStreamDestroy, "_v2", 4000)                          \
    X(cuStreamQuery, "", 2000)                               \
    X(cuStreamWaitEvent, "", 3020)                           \
    X(cuStreamSynchronize, "", 2000)                         \
    X(cuEventCreate, "", 2000)                               \
    X(cuEventDestroy, "_v2", 4000)                           \
    X(cuEventRecord, "", 2000)                               \
    X(cuEventQuery, "", 2000)                                \
    X(cuEventSynchronize, "", 2000)                          \
    X(cuEventElapsedTime, "", 2000)

#define CUDA_HAS_BATCH_HEADERS (CUDA_VERSION >= 12080)

struct cuda_driver {
#define DECLARE(name, suffix, release) PFN_##name##_v##release name;
    CUDA_FUNCTIONS(DECLARE)
#undef DECLARE
#if CUDA_HAS_BATCH_HEADERS
    /* cuMemcpyBatchAsync as CUDA 12.8 introduced it and as 13 changed it. Either may be NULL. */
    PFN_cuMemcpyBatchAsync_v12080 copy_batch_12;
    CUresult (*copy_batch_13)(CUdeviceptr *to, CUdeviceptr *from, size_t *bytes, size_t count,
                              CUmemcpyAttributes_v1 *attributes, size_t *first_copies,
                              size_t attribute_count, CUstream stream);
#endif
};

extern struct cuda_driver cuda;

/* Records a message for a failed call, and gives the status that the failure stands for. */
enum ferry_status cuda_fail(CUresult result, const char *call);

static inline enum ferry_status cuda_check(CUresult result, const char *call)
{
    if (result == CUDA_SUCCESS)
        return FERRY_OK;
    enum ferry_status status = cuda_fail(result, call);
    return status == FERRY_OK ? FERRY_DEVICE_ERROR : status;
}

#define CUDA_CALL(name, ...) cuda_check(cuda.name(__VA_ARGS__), #name)

#endif
