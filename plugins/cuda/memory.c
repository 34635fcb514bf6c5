/* Allocating device, pinned and managed memory, and pinning the user's. */
#include "cuda/cuda_plugin.h"

#include <pthread.h>
#include <stdlib.h>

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

/* The driver registers a range once for the whole process, however many GPUs lock it. */
struct registration {
    struct registration *next;
    void *address;
    size_t bytes;
    size_t users;
};

static pthread_mutex_t registrations_lock = PTHREAD_MUTEX_INITIALIZER;
static struct registration *registrations;

static struct registration **registration_find(const void *address)
{
    struct registration **link = &registrations;
    while (*link && (*link)->address != address)
        link = &(*link)->next;
    return link;
}

static enum ferry_status registration_acquire(void *address, size_t bytes)
{
    struct registration *known = *registration_find(address);
    if (known && bytes <= known->bytes) {
        known->users++;
        return FERRY_OK;
    }
    struct registration *added = malloc(sizeof *added);
    if (!added)
        return FAIL_NO_HOST_MEMORY();
    enum ferry_status status =
        CUDA_CALL(cuMemHostRegister, address, bytes,
                  CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP);
    if (status != FERRY_OK) {
        free(added);
        return status;
    }
    *added = (struct registration){registrations, address, bytes, 1};
    registrations = added;
    return FERRY_OK;
}

enum ferry_status cuda_lock_host(struct ferry_device *device, void *address, size_t bytes,
                                 void **view)
{
    (void)device;
    pthread_mutex_lock(&registrations_lock);
    enum ferry_status status = registration_acquire(address, bytes);
    pthread_mutex_unlock(&registrations_lock);
    if (status == FERRY_OK)
        *view = address;
    return status;
}

void cuda_unlock_host(struct ferry_device *device, void *address)
{
    (void)device;
    if (!driver_allows_cleanup())
        return;
    pthread_mutex_lock(&registrations_lock);
    struct registration **link = registration_find(address), *known = *link;
    if (known && --known->users == 0) {
        cuda.cuMemHostUnregister(address);
        *link = known->next;
        free(known);
    }
    pthread_mutex_unlock(&registrations_lock);
}
