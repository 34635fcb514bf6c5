#include "amdgpu/topology.h"

#include "amdgpu/fault.h"
#include "amdgpu/target_id.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const struct topology *_Atomic topology;

#define HSA_TRY(call)                    \
    do {                                 \
        hsa_status_t tried = (call);     \
        if (tried != HSA_STATUS_SUCCESS) \
            return tried;                \
    } while (0)

static void keep_first(hsa_amd_memory_pool_t *kept, hsa_amd_memory_pool_t pool)
{
    if (!kept->handle)
        *kept = pool;
}

static hsa_status_t note_pool(hsa_amd_memory_pool_t pool, void *context)
{
    struct agent_pools *pools = context;
    hsa_amd_segment_t segment;
    size_t bytes;
    HSA_TRY(hsa.hsa_amd_memory_pool_get_info(pool, HSA_AMD_MEMORY_POOL_INFO_SEGMENT, &segment));
    HSA_TRY(hsa.hsa_amd_memory_pool_get_info(pool, HSA_AMD_MEMORY_POOL_INFO_SIZE, &bytes));
    if (segment == HSA_AMD_SEGMENT_GROUP)
        pools->shared_bytes = bytes;
    /* A NUMA node with no memory has pools too. */
    if (segment != HSA_AMD_SEGMENT_GLOBAL || bytes == 0)
        return HSA_STATUS_SUCCESS;

    bool allocates;
    uint32_t flags;
    HSA_TRY(hsa.hsa_amd_memory_pool_get_info(pool, HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_ALLOWED,
                                             &allocates));
    HSA_TRY(hsa.hsa_amd_memory_pool_get_info(pool, HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS, &flags));
    if (!allocates)
        return HSA_STATUS_SUCCESS;
    if (flags & HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT) {
        keep_first(&pools->arguments, pool);
    } else if (flags & HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED) {
        keep_first(&pools->fine, pool);
    } else if ((flags & HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED) && !pools->coarse.handle) {
        pools->coarse = pool;
        pools->coarse_bytes = bytes;
    }
    return HSA_STATUS_SUCCESS;
}

/* Replaces *pools only if the CPU has memory. */
static hsa_status_t adopt_host_pools(hsa_agent_t cpu, struct agent_pools *pools)
{
    struct agent_pools found = {.owner = cpu};
    HSA_TRY(hsa.hsa_amd_agent_iterate_memory_pools(cpu, note_pool, &found));
    /* The argument pool is fine-grained too, and on old runtimes the only one that is. */
    keep_first(&found.fine, found.arguments);
    if (found.arguments.handle)
        *pools = found;
    return HSA_STATUS_SUCCESS;
}

static hsa_status_t note_isa(hsa_isa_t isa, void *context)
{
    struct gpu *gpu = context;
    char name[128] = "";
    uint32_t length;
    HSA_TRY(hsa.hsa_isa_get_info_alt(isa, HSA_ISA_INFO_NAME_LENGTH, &length));
    if (length >= sizeof name || gpu->isa_count == MAX_ISAS)
        return HSA_STATUS_SUCCESS;
    HSA_TRY(hsa.hsa_isa_get_info_alt(isa, HSA_ISA_INFO_NAME, name));
    const char *target = target_id_after_triple(name);
    char *slot = gpu->isas[gpu->isa_count++];
    if (!target_id_is_generic(target)) {
        memmove(slot, gpu->isas[0], TARGET_ID_SIZE);
        slot = gpu->isas[0];
    }
    snprintf(slot, TARGET_ID_SIZE, "%.*s", TARGET_ID_SIZE - 1, target);
    return HSA_STATUS_SUCCESS;
}

struct survey {
    struct topology *found;
    struct agent_pools first_host;
};

static hsa_status_t note_gpu(hsa_agent_t agent, struct topology *found)
{
    struct gpu gpu = {.agent = agent, .own.owner = agent};
    HSA_TRY(hsa.hsa_amd_agent_iterate_memory_pools(agent, note_pool, &gpu.own));
    HSA_TRY(hsa.hsa_agent_iterate_isas(agent, note_isa, &gpu));
    hsa_agent_t cpu = {0};
    hsa_read_agent(agent, AGENT_INFO_NEAREST_CPU, &cpu);
    if (cpu.handle)
        HSA_TRY(adopt_host_pools(cpu, &gpu.host));
    if (gpu.own.coarse.handle && gpu.isa_count && found->gpu_count < MAX_GPUS) {
        found->agents[found->gpu_count] = agent;
        found->gpus[found->gpu_count++] = gpu;
    }
    return HSA_STATUS_SUCCESS;
}

static hsa_status_t note_agent(hsa_agent_t agent, void *context)
{
    struct survey *survey = context;
    hsa_device_type_t type;
    HSA_TRY(hsa.hsa_agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type));
    if (type == HSA_DEVICE_TYPE_CPU && !survey->first_host.arguments.handle)
        return adopt_host_pools(agent, &survey->first_host);
    return type == HSA_DEVICE_TYPE_GPU ? note_gpu(agent, survey->found) : HSA_STATUS_SUCCESS;
}

static enum ferry_status survey_machine(struct topology *found)
{
    struct survey survey = {.found = found};
    TRY(ROCM_CALL(hsa_iterate_agents, note_agent, &survey));
    if (found->gpu_count == 0)
        return FAIL(FERRY_UNSUPPORTED, "ROCm reports no AMD GPU");
    if (!survey.first_host.arguments.handle)
        return FAIL(FERRY_UNSUPPORTED, "ROCm reports no host memory for kernel arguments");
    for (uint32_t i = 0; i < found->gpu_count; i++)
        if (!found->gpus[i].host.arguments.handle)
            found->gpus[i].host = survey.first_host;
    /* True only with XNACK on, which lets a kernel fault pages in. */
    hsa.hsa_system_get_info(HSA_AMD_SYSTEM_INFO_SVM_ACCESSIBLE_BY_DEFAULT,
                            &found->shares_host_memory);
    return ROCM_CALL(hsa_system_get_info, HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY,
                     &found->timestamp_hz);
}

/* Racing threads each survey the machine, and the first to finish publishes. The runtime is never
 * shut down once it has a GPU: static destructors may offload until the process ends. */
static enum ferry_status discover(void)
{
    TRY(driver_start());
    struct topology *found = calloc(1, sizeof *found);
    enum ferry_status status = found ? survey_machine(found) : FAIL_NO_HOST_MEMORY();
    if (status == FERRY_OK) {
        fault_watch_system();
        const struct topology *none = NULL;
        if (atomic_compare_exchange_strong(&topology, &none, found))
            return FERRY_OK;
    }
    free(found);
    hsa.hsa_shut_down();
    return status;
}

enum ferry_status topology_probe(uint32_t *gpu_count)
{
    if (!topology || driver_lost_by_fork)
        TRY(discover());
    *gpu_count = topology->gpu_count;
    return FERRY_OK;
}

enum ferry_status topology_gpu_at(uint32_t ordinal, const struct gpu **gpu)
{
    if (driver_lost_by_fork)
        return driver_fail_after_fork();
    if (ordinal >= topology->gpu_count)
        return FAIL(FERRY_INVALID, "there is no AMD GPU number %u", ordinal);
    *gpu = &topology->gpus[ordinal];
    return FERRY_OK;
}
