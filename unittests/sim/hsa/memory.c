/* Memory pools, locked host memory, and which agents may use what. */
#include "standin.h"

#include <stdlib.h>

struct lock {
    void *host;
    struct sim_region *region;
    struct lock *next;
};

static struct lock *locks; /* newest first */

static bool pool_exists(const struct pool *pool)
{
    return pool->agent->device ? pool->role >= POOL_COARSE : pool->role != POOL_GROUP;
}

static struct pool *pool_of(hsa_amd_memory_pool_t handle)
{
    uint32_t count;
    struct agent *agents = agents_list(&count);
    for (struct agent *agent = agents; agent < agents + count; agent++)
        for (struct pool *pool = agent->pools; pool < agent->pools + POOL_ROLES; pool++)
            if (handle.handle == (uintptr_t)pool && pool_exists(pool))
                return pool;
    sim_violation("%p is not a memory pool", (void *)handle.handle);
}

static size_t pool_bytes(const struct pool *pool)
{
    if (!pool->agent->device)
        return (size_t)64 << 30;
    return pool->role == POOL_GROUP ? LDS_BYTES : pool->agent->device->memory_bytes;
}

static hsa_amd_memory_pool_access_t pool_access(const struct pool *pool, const struct agent *agent)
{
    if (pool->agent == agent)
        return HSA_AMD_MEMORY_POOL_ACCESS_ALLOWED_BY_DEFAULT;
    if (pool->agent->device &&
        (pool->role == POOL_GROUP || !agent->device || !sim_devices_are_peers()))
        return HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED;
    return HSA_AMD_MEMORY_POOL_ACCESS_DISALLOWED_BY_DEFAULT;
}

bool pool_holds_kernargs(const struct sim_region *region)
{
    return region->pool && ((const struct pool *)region->pool)->role == POOL_KERNARG;
}

bool agent_reaches(const struct agent *agent, const struct sim_region *region)
{
    if (region && region->devices & agent->bit)
        return true;
    return (!region || sim_memory_is_host(region)) &&
           (!agent->device || agent->device->reaches_host);
}

hsa_status_t hsa_amd_agent_iterate_memory_pools(
    hsa_agent_t agent, hsa_status_t (*callback)(hsa_amd_memory_pool_t memory_pool, void *data),
    void *data)
{
    RUNTIME_CALL();
    const struct pool *pools = agent_of(agent)->pools;
    hsa_status_t result = HSA_STATUS_SUCCESS;
    for (int i = 0; i < POOL_ROLES && result == HSA_STATUS_SUCCESS; i++)
        if (pool_exists(&pools[i]))
            CALL_BACK(result, callback((hsa_amd_memory_pool_t)HANDLE(&pools[i]), data));
    return result;
}

hsa_status_t hsa_amd_memory_pool_get_info(hsa_amd_memory_pool_t memory_pool,
                                          hsa_amd_memory_pool_info_t attribute, void *value)
{
    static const uint32_t flags[POOL_ROLES] = {
        [POOL_FINE] = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED,
        [POOL_KERNARG] = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED |
                         HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT,
        [POOL_COARSE] = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED,
    };
    RUNTIME_CALL();
    const struct pool *pool = pool_of(memory_pool);
    bool global = pool->role != POOL_GROUP;
    switch (attribute) {
        ANSWER(HSA_AMD_MEMORY_POOL_INFO_SEGMENT, uint32_t,
               global ? HSA_AMD_SEGMENT_GLOBAL : HSA_AMD_SEGMENT_GROUP);
        ANSWER(HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS, uint32_t, flags[pool->role]);
        ANSWER(HSA_AMD_MEMORY_POOL_INFO_SIZE, size_t, pool_bytes(pool));
        ANSWER(HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_ALLOWED, bool, global);
        ANSWER(HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_GRANULE, size_t, global ? PAGE_BYTES : 0);
        ANSWER(HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_ALIGNMENT, size_t, global ? PAGE_BYTES : 0);
        ANSWER(HSA_AMD_MEMORY_POOL_INFO_ACCESSIBLE_BY_ALL, bool, !pool->agent->device);
    default:
        return HSA_STATUS_ERROR_INVALID_ARGUMENT;
    }
}

hsa_status_t hsa_amd_agent_memory_pool_get_info(hsa_agent_t agent,
                                                hsa_amd_memory_pool_t memory_pool,
                                                hsa_amd_agent_memory_pool_info_t attribute,
                                                void *value)
{
    RUNTIME_CALL();
    switch (attribute) {
        ANSWER(HSA_AMD_AGENT_MEMORY_POOL_INFO_ACCESS, uint32_t,
               pool_access(pool_of(memory_pool), agent_of(agent)));
    default:
        return HSA_STATUS_ERROR_INVALID_ARGUMENT;
    }
}

hsa_status_t hsa_amd_memory_pool_allocate(hsa_amd_memory_pool_t memory_pool, size_t size,
                                          uint32_t flags, void **ptr)
{
    RUNTIME_CALL();
    struct pool *pool = pool_of(memory_pool);
    if (size == 0 || flags != 0)
        return REFUSE(INVALID_ARGUMENT, "zero bytes, or unknown flags");
    if (pool->role == POOL_GROUP || size > pool_bytes(pool))
        return HSA_STATUS_ERROR_INVALID_ALLOCATION;
    struct sim_device *gpu = pool->agent->device;
    struct sim_region *region =
        sim_memory_allocate(gpu ? SIM_MEMORY_DEVICE : SIM_MEMORY_PINNED, gpu, size, PAGE_BYTES);
    if (!region)
        return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
    region->pool = pool;
    region->devices = pool->agent->bit;
    *ptr = (void *)region->base;
    return HSA_STATUS_SUCCESS;
}

static struct sim_region *allocation_at(const void *address)
{
    struct sim_region *region = sim_memory_find((uintptr_t)address, 1);
    return region && region->pool && region->base == (uintptr_t)address ? region : NULL;
}

hsa_status_t hsa_amd_memory_pool_free(void *ptr)
{
    RUNTIME_CALL();
    if (!ptr)
        return HSA_STATUS_SUCCESS;
    if (!allocation_at(ptr))
        sim_violation("%s: %p is not the start of an allocation", __func__, ptr);
    sim_memory_release(allocation_at(ptr));
    return HSA_STATUS_SUCCESS;
}

/* Each call replaces the list of the one before. */
hsa_status_t hsa_amd_agents_allow_access(uint32_t num_agents, const hsa_agent_t *agents,
                                         const uint32_t *flags, const void *ptr)
{
    RUNTIME_CALL();
    struct sim_region *region = allocation_at(ptr);
    if (num_agents == 0 || flags || !region)
        return REFUSE(INVALID_ARGUMENT,
                      "it takes agents, no flags, and the start of an allocation");
    const struct pool *pool = region->pool;
    uint32_t allowed = pool->agent->bit;
    for (uint32_t i = 0; i < num_agents; i++) {
        if (pool_access(pool, agent_of(agents[i])) == HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED)
            return REFUSE(INVALID_ARGUMENT, "an agent may never use this pool");
        allowed |= agent_of(agents[i])->bit;
    }
    sim_memory_set_access(region, allowed);
    return HSA_STATUS_SUCCESS;
}

/* Agents see locked memory at another address, which the host cannot use. */
hsa_status_t hsa_amd_memory_lock(void *host_ptr, size_t size, hsa_agent_t *agents, int num_agent,
                                 void **agent_ptr)
{
    RUNTIME_CALL();
    uintptr_t host = (uintptr_t)host_ptr;
    if (size == 0 || !agents != (num_agent == 0) || !sim_memory_host_can_read(host) ||
        !sim_memory_host_can_read(host + size - 1))
        return REFUSE(INVALID_ARGUMENT, "cannot lock %zu bytes at %p", size, host_ptr);
    uintptr_t view = sim_memory_reserve(size + PAGE_BYTES, PAGE_BYTES) + host % PAGE_BYTES;
    struct lock *lock = sim_allocate(sizeof *lock);
    *lock = (struct lock){
        host_ptr, sim_memory_adopt(SIM_MEMORY_REGISTERED, NULL, view, size, host_ptr), locks};
    locks = lock;
    lock->region->devices = agents ? 0 : SIM_ALL_DEVICES;
    for (int i = 0; agents && i < num_agent; i++)
        lock->region->devices |= agent_of(agents[i])->bit;
    *agent_ptr = (void *)view;
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_memory_unlock(void *host_ptr)
{
    RUNTIME_CALL();
    struct lock **link = &locks;
    while (*link && (*link)->host != host_ptr)
        link = &(*link)->next;
    struct lock *lock = *link;
    if (!lock)
        sim_violation("%s: %p is not locked", __func__, host_ptr);
    *link = lock->next;
    sim_memory_release(lock->region);
    free(lock);
    return HSA_STATUS_SUCCESS;
}

static hsa_amd_pointer_info_t pointer_describe(uintptr_t address)
{
    const struct sim_region *region = sim_memory_find(address, 1);
    for (const struct lock *lock = locks; lock && !region; lock = lock->next)
        if (address - (uintptr_t)lock->host < lock->region->size)
            region = lock->region;
    if (!region)
        return (hsa_amd_pointer_info_t){.type = HSA_EXT_POINTER_TYPE_UNKNOWN};

    uint32_t count;
    const struct agent *agents = agents_list(&count);
    bool locked = region->kind == SIM_MEMORY_REGISTERED;
    return (hsa_amd_pointer_info_t){
        .type = locked ? HSA_EXT_POINTER_TYPE_LOCKED : HSA_EXT_POINTER_TYPE_HSA,
        .agentBaseAddress = (void *)region->base,
        .hostBaseAddress = locked || sim_memory_is_host(region) ? region->bytes : NULL,
        .sizeInBytes = region->size,
        .agentOwner = HANDLE(&agents[region->owner ? 1 + region->owner->ordinal : 0]),
    };
}

hsa_status_t hsa_amd_pointer_info(const void *ptr, hsa_amd_pointer_info_t *info,
                                  void *(*alloc)(size_t), uint32_t *num_agents_accessible,
                                  hsa_agent_t **accessible)
{
    RUNTIME_CALL();
    if (info->size == 0 || (alloc && num_agents_accessible && accessible))
        return REFUSE(INVALID_ARGUMENT, "the size is not set, or agents were asked for");
    hsa_amd_pointer_info_t found = pointer_describe((uintptr_t)ptr);
    found.size = info->size < sizeof found ? info->size : sizeof found;
    memcpy(info, &found, found.size);
    return HSA_STATUS_SUCCESS;
}
