/* Allocating device, pinned and managed memory, and pinning the user's. */
#include "common/host_locks.h"
#include "cuda/cuda_plugin.h"

enum ferry_status cuda_allocate(struct ferry_device *device, enum ferry_memory_kind kind,
                                size_t bytes, void **address)
{
    (void)device;
    if (kind == FERRY_MEMORY_PINNED) {
        void *pinned;
        TRY(CUDA_CALL(cuMemHostAlloc, &pinned, bytes,
                      CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP));
        *address = pinned;
        return FERRY_OK;
    }
    CUdeviceptr block;
    TRY(kind == FERRY_MEMORY_MANAGED
            ? CUDA_CALL(cuMemAllocManaged, &block, bytes, CU_MEM_ATTACH_GLOBAL)
            : CUDA_CALL(cuMemAlloc, &block, bytes));
    *address = (void *)block;
    return FERRY_OK;
}

void cuda_release(struct ferry_device *device, enum ferry_memory_kind kind, void *address,
                  size_t bytes)
{
    (void)device, (void)bytes;
    if (!driver_allows_cleanup())
        return;
    if (kind == FERRY_MEMORY_PINNED)
        cuda.cuMemFreeHost(address);
    else
        cuda.cuMemFree((CUdeviceptr)address);
}

static enum ferry_status pin(void *address, size_t bytes, void **view)
{
    *view = address;
    return CUDA_CALL(cuMemHostRegister, address, bytes,
                     CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP);
}

static void unpin(void *address)
{
    cuda.cuMemHostUnregister(address);
}

enum ferry_status cuda_lock_host(struct ferry_device *device, void *address, size_t bytes,
                                 void **view)
{
    (void)device;
    return host_lock_acquire(address, bytes, pin, view);
}

void cuda_unlock_host(struct ferry_device *device, void *address)
{
    (void)device;
    if (driver_allows_cleanup())
        host_lock_release(address, unpin);
}

/* This form of the query answers zeros, and no error, for memory that the driver does not know. */
bool cuda_is_pinned(struct ferry_device *device, const void *address, size_t bytes)
{
    (void)device;
    unsigned type = 0;
    CUdeviceptr start = 0;
    size_t size = 0;
    CUpointer_attribute attributes[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                                        CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    void *answers[] = {&type, &start, &size};
    CUdeviceptr first = (uintptr_t)address;
    return cuda.cuPointerGetAttributes(COUNT_OF(attributes), attributes, answers, first) ==
               CUDA_SUCCESS &&
           type == CU_MEMORYTYPE_HOST && start <= first && first + bytes <= start + size;
}

bool cuda_is_unknown_memory(const void *address)
{
    unsigned type = 0;
    CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    void *answer = &type;
    return cuda.cuPointerGetAttributes(1, &attribute, &answer, (uintptr_t)address) ==
               CUDA_SUCCESS &&
           type == 0;
}
