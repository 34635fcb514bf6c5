/* Allocating memory, and granting GPUs access to it. */
#include "amdgpu/amdgpu_plugin.h"
#include "common/host_locks.h"

static enum ferry_status allocate_from(hsa_amd_memory_pool_t pool, size_t bytes, void **address)
{
    void *block;
    hsa_status_t result = hsa.hsa_amd_memory_pool_allocate(pool, bytes, 0, &block);
    /* Its answer to a request larger than the whole pool. */
    if (result == HSA_STATUS_ERROR_INVALID_ALLOCATION)
        result = HSA_STATUS_ERROR_OUT_OF_RESOURCES;
    TRY(hsa_check(result, "hsa_amd_memory_pool_allocate"));
    *address = block;
    return FERRY_OK;
}

static enum ferry_status allocate_on_host(hsa_amd_memory_pool_t pool, const hsa_agent_t *users,
                                          uint32_t user_count, size_t bytes, void **address)
{
    void *block;
    TRY(allocate_from(pool, bytes, &block));
    enum ferry_status status =
        ROCM_CALL(hsa_amd_agents_allow_access, user_count, users, NULL, block);
    if (status == FERRY_OK)
        *address = block;
    else
        amdgpu_free(block);
    return status;
}

enum ferry_status amdgpu_allocate(struct ferry_device *device, enum ferry_memory_kind kind,
                                  size_t bytes, void **address)
{
    if (kind == FERRY_MEMORY_DEVICE)
        return allocate_from(device->gpu->own.coarse, bytes, address);
    /* Fine-grained host memory has one address everywhere, so it serves as managed memory too. */
    return allocate_on_host(device->gpu->host.fine, topology->agents, topology->gpu_count, bytes,
                            address);
}

enum ferry_status amdgpu_allocate_arguments(struct ferry_device *device, size_t bytes,
                                            void **address)
{
    return allocate_on_host(device->gpu->host.arguments, &device->gpu->agent, 1, bytes, address);
}

void amdgpu_free(void *address)
{
    if (address && fault_allows_cleanup())
        hsa.hsa_amd_memory_pool_free(address);
}

void amdgpu_release(struct ferry_device *device, enum ferry_memory_kind kind, void *address,
                    size_t bytes)
{
    (void)device, (void)kind, (void)bytes;
    amdgpu_free(address);
}

/* Naming no agent opens the range to every GPU. */
static enum ferry_status pin(void *address, size_t bytes, void **view)
{
    return ROCM_CALL(hsa_amd_memory_lock, address, bytes, NULL, 0, view);
}

static void unpin(void *address)
{
    hsa.hsa_amd_memory_unlock(address);
}

enum ferry_status amdgpu_lock_host(struct ferry_device *device, void *address, size_t bytes,
                                   void **view)
{
    (void)device;
    return host_lock_acquire(address, bytes, pin, view);
}

void amdgpu_unlock_host(struct ferry_device *device, void *address)
{
    (void)device;
    if (fault_allows_cleanup())
        host_lock_release(address, unpin);
}

bool amdgpu_is_unknown_memory(const void *address)
{
    hsa_amd_pointer_info_t info = {.size = sizeof info};
    return hsa.hsa_amd_pointer_info((void *)address, &info, NULL, NULL, NULL) ==
               HSA_STATUS_SUCCESS &&
           info.type == HSA_EXT_POINTER_TYPE_UNKNOWN;
}

/* Opens one GPU's memory to others, an allocation at a time and only when a copy needs it, so a
 * program that uses one GPU of eight never pays for mapping its memory on the rest. */
struct sharing {
    /* All that can reach the pool, since each grant replaces the one before. */
    hsa_agent_t agents[MAX_GPUS];
    uint32_t agent_count;
    uintptr_t granted_start;
    size_t granted_bytes;
};

static enum ferry_status sharing_start(struct sharing *sharing, const struct gpu *owner,
                                       const struct gpu *guest)
{
    bool guest_reaches = false;
    sharing->agent_count = 0;
    sharing->granted_start = sharing->granted_bytes = 0;
    for (uint32_t i = 0; i < topology->gpu_count; i++) {
        hsa_amd_memory_pool_access_t access;
        TRY(ROCM_CALL(hsa_amd_agent_memory_pool_get_info, topology->agents[i], owner->own.coarse,
                      HSA_AMD_AGENT_MEMORY_POOL_INFO_ACCESS, &access));
        if (access == HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED)
            continue;
        sharing->agents[sharing->agent_count++] = topology->agents[i];
        guest_reaches |= &topology->gpus[i] == guest;
    }
    return guest_reaches ? FERRY_OK : FAIL(FERRY_UNSUPPORTED, "the two GPUs have no direct link");
}

static enum ferry_status sharing_grant(struct sharing *sharing, const void *address)
{
    if ((uintptr_t)address - sharing->granted_start < sharing->granted_bytes)
        return FERRY_OK;
    hsa_amd_pointer_info_t info = {.size = sizeof info};
    TRY(ROCM_CALL(hsa_amd_pointer_info, (void *)address, &info, NULL, NULL, NULL));
    /* Host memory passed as a device's is open to every GPU already. */
    bool on_host = info.type == HSA_EXT_POINTER_TYPE_LOCKED;
    if (info.type == HSA_EXT_POINTER_TYPE_HSA) {
        hsa_device_type_t owner;
        TRY(ROCM_CALL(hsa_agent_get_info, info.agentOwner, HSA_AGENT_INFO_DEVICE, &owner));
        on_host = owner == HSA_DEVICE_TYPE_CPU;
    }
    if (!on_host && (info.type != HSA_EXT_POINTER_TYPE_HSA ||
                     hsa.hsa_amd_agents_allow_access(sharing->agent_count, sharing->agents, NULL,
                                                     info.agentBaseAddress) != HSA_STATUS_SUCCESS))
        return FAIL(FERRY_UNSUPPORTED, "the memory at %p cannot be opened to another GPU", address);
    sharing->granted_start = (uintptr_t)info.agentBaseAddress;
    sharing->granted_bytes = info.sizeInBytes;
    return FERRY_OK;
}

enum ferry_status amdgpu_share_transfer(struct ferry_device *device,
                                        const struct ferry_transfer *transfer)
{
    struct sharing to, from;
    TRY(sharing_start(&to, device->gpu, transfer->source->gpu));
    TRY(sharing_start(&from, transfer->source->gpu, device->gpu));
    for (size_t i = 0; i < transfer->copy_count; i++) {
        TRY(sharing_grant(&to, transfer->copies[i].to));
        TRY(sharing_grant(&from, transfer->copies[i].from));
    }
    for (size_t i = 0; i < transfer->strided_count; i++) {
        TRY(sharing_grant(&to, transfer->strided[i].to));
        TRY(sharing_grant(&from, transfer->strided[i].from));
    }
    return FERRY_OK;
}
