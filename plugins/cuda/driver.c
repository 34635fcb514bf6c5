#include "cuda/driver.h"

struct cuda_driver cuda;

static const struct driver_symbol symbols[] = {
#define DESCRIBE(name, suffix, release) {#name suffix, offsetof(struct cuda_driver, name), false},
    CUDA_FUNCTIONS(DESCRIBE)
#undef DESCRIBE
#if CUDA_HAS_BATCH_HEADERS
        {"cuMemcpyBatchAsync", offsetof(struct cuda_driver, copy_batch_12), true},
    {"cuMemcpyBatchAsync_v2", offsetof(struct cuda_driver, copy_batch_13), true},
#endif
};

static enum ferry_status start(void)
{
    return CUDA_CALL(cuInit, 0) == FERRY_OK ? FERRY_OK : FERRY_UNSUPPORTED;
}

const struct driver_library driver_library = {
    .file = "libcuda.so.1",
    .oldest_version = "an NVIDIA driver for CUDA 12",
    .symbols = symbols,
    .symbol_count = COUNT_OF(symbols),
    .table = &cuda,
    .start = start,
};

static enum ferry_status status_of(CUresult result)
{
    switch (result) {
    case CUDA_ERROR_OUT_OF_MEMORY:
        return FERRY_OUT_OF_MEMORY;
    case CUDA_ERROR_NOT_SUPPORTED:
    case CUDA_ERROR_NOT_PERMITTED:
    case CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
    case CUDA_ERROR_JIT_COMPILER_NOT_FOUND:
        return FERRY_UNSUPPORTED;
    case CUDA_ERROR_INVALID_VALUE:
    case CUDA_ERROR_INVALID_IMAGE:
    case CUDA_ERROR_INVALID_PTX:
    case CUDA_ERROR_INVALID_SOURCE:
    case CUDA_ERROR_NO_BINARY_FOR_GPU:
    case CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED:
    case CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES:
        return FERRY_INVALID;
    default:
        return FERRY_DEVICE_ERROR;
    }
}

/* A kernel's fault surfaces in whichever call comes next, so that call's name would mislead. */
static const char *advice_on_fault(CUresult result)
{
    switch (result) {
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
        return FAULT_ADVICE;
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
        return "; raise LIBOMPTARGET_STACK_SIZE";
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
        return "";
    default:
        return NULL;
    }
}

enum ferry_status cuda_fail(CUresult result, const char *call)
{
    if (result == CUDA_ERROR_DEINITIALIZED)
        return FAIL(FERRY_DEVICE_ERROR,
                    "the process is exiting, and the CUDA driver has shut down");
    const char *name = NULL, *text = NULL;
    cuda.cuGetErrorName(result, &name);
    cuda.cuGetErrorString(result, &text);
    if (!name || !text)
        return FAIL(status_of(result), "%s failed with CUDA error %d", call, (int)result);
    const char *advice = advice_on_fault(result);
    if (advice)
        return FAIL(FERRY_DEVICE_ERROR, "a kernel faulted: %s (%s)%s", text, name, advice);
    return FAIL(status_of(result), "%s failed: %s (%s)", call, text, name);
}
