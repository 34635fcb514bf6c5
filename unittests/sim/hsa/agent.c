/* Agents and their instruction sets. An agent's handle is also its ISA's. */
#include "standin.h"

/* Newer than the oldest headers that this builds with. */
enum {
    AGENT_INFO_TIMESTAMP_FREQUENCY = 0xA016,
    AGENT_INFO_NEAREST_CPU = 0xA113,
    AGENT_INFO_MEMORY_PROPERTIES = 0xA114, /* bit 0 marks an APU */
};

static struct sim_device devices[SIM_MAX_DEVICES];
static struct agent agents[1 + SIM_MAX_DEVICES];
static uint32_t agent_count;

void agents_discover(void)
{
    agent_count = 1 + sim_devices_discover("FERRY_SIM_HSA", "gfx90a,gfx90a", devices);
    for (uint32_t i = 0; i < agent_count; i++) {
        struct agent *agent = &agents[i];
        for (enum pool_role role = 0; role < POOL_ROLES; role++)
            agent->pools[role] = (struct pool){agent, role};
        agent->bit = CPU_BIT;
        if (i == 0)
            continue;
        struct sim_device *device = agent->device = &devices[i - 1];
        bool is_gfx9 = strncmp(device->architecture, "gfx9", 4) == 0;
        const char *features = device->reaches_host ? ":sramecc+:xnack+" : ":sramecc+:xnack-";
        agent->bit = device->bit;
        agent->wave_size = is_gfx9 ? 64 : 32;
        snprintf(agent->isa, sizeof agent->isa, "amdgcn-amd-amdhsa--%s%s", device->architecture,
                 is_gfx9 ? features : "");
    }
}

struct agent *agents_list(uint32_t *count)
{
    *count = agent_count;
    return agents;
}

struct agent *agent_of(hsa_agent_t handle)
{
    for (uint32_t i = 0; i < agent_count; i++)
        if (handle.handle == (uintptr_t)&agents[i])
            return &agents[i];
    sim_violation("%p is not an agent", (void *)handle.handle);
}

hsa_status_t hsa_iterate_agents(hsa_status_t (*callback)(hsa_agent_t agent, void *data), void *data)
{
    RUNTIME_CALL();
    hsa_status_t result = HSA_STATUS_SUCCESS;
    for (uint32_t i = 0; i < agent_count && result == HSA_STATUS_SUCCESS; i++)
        CALL_BACK(result, callback((hsa_agent_t)HANDLE(&agents[i]), data));
    return result;
}

/* Names fill 64 bytes, so a smaller buffer overflows here as it would under ROCR. */
static hsa_status_t name_answer(char *value, const char *prefix, const char *name)
{
    snprintf(memset(value, 0, 64), 64, "%s%s", prefix, name);
    return HSA_STATUS_SUCCESS;
}

static hsa_status_t gpu_info(const struct agent *agent, int attribute, void *value)
{
    const struct sim_device *device = agent->device;
    const uint16_t most = SIM_MAX_BLOCK_THREADS;
    switch (attribute) {
    case HSA_AMD_AGENT_INFO_UUID:
        snprintf(value, 21, "GPU-51ab1e00000000%02x", device->ordinal & 0xff);
        return HSA_STATUS_SUCCESS;
        ANSWER(HSA_AGENT_INFO_WAVEFRONT_SIZE, uint32_t, agent->wave_size);
        ANSWER(HSA_AGENT_INFO_WORKGROUP_MAX_DIM, uint16_t[3], most, most, most);
        ANSWER(HSA_AGENT_INFO_WORKGROUP_MAX_SIZE, uint32_t, most);
        ANSWER(HSA_AGENT_INFO_GRID_MAX_DIM, hsa_dim3_t, UINT32_MAX, UINT32_MAX, UINT32_MAX);
        ANSWER(HSA_AGENT_INFO_GRID_MAX_SIZE, uint32_t, UINT32_MAX);
        ANSWER(HSA_AGENT_INFO_QUEUES_MAX, uint32_t, 128);
        ANSWER(HSA_AGENT_INFO_QUEUE_MIN_SIZE, uint32_t, QUEUE_MIN_PACKETS);
        ANSWER(HSA_AGENT_INFO_QUEUE_MAX_SIZE, uint32_t, QUEUE_MAX_PACKETS);
        ANSWER(HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT, uint32_t, SIM_COMPUTE_UNITS);
        ANSWER(HSA_AMD_AGENT_INFO_NUM_SIMDS_PER_CU, uint32_t, agent->wave_size / 16);
        ANSWER(HSA_AMD_AGENT_INFO_MAX_WAVES_PER_CU, uint32_t, 32);
        ANSWER(HSA_AMD_AGENT_INFO_MAX_CLOCK_FREQUENCY, uint32_t, 1000);
        ANSWER(HSA_AMD_AGENT_INFO_DOMAIN, uint32_t, 0);
        ANSWER(HSA_AMD_AGENT_INFO_BDFID, uint32_t, (device->ordinal + 1) << 8);
        ANSWER(AGENT_INFO_TIMESTAMP_FREQUENCY, uint64_t, 1000000000 / TICK_NS);
        ANSWER(AGENT_INFO_NEAREST_CPU, uint64_t, (uintptr_t)&agents[0]);
        ANSWER(AGENT_INFO_MEMORY_PROPERTIES, uint8_t[8], device->reaches_host);
    default:
        return HSA_STATUS_ERROR_INVALID_ARGUMENT;
    }
}

hsa_status_t hsa_agent_get_info(hsa_agent_t agent, hsa_agent_info_t attribute, void *value)
{
    RUNTIME_CALL();
    const struct agent *self = agent_of(agent);
    const struct sim_device *gpu = self->device;
    switch ((int)attribute) {
    case HSA_AGENT_INFO_NAME:
        return name_answer(value, "", gpu ? gpu->architecture : "CPU");
    case HSA_AGENT_INFO_VENDOR_NAME:
        return name_answer(value, "", gpu ? "AMD" : "CPU");
    case HSA_AMD_AGENT_INFO_PRODUCT_NAME:
        return name_answer(value, "Simulated ", gpu ? gpu->architecture : "CPU");
        ANSWER(HSA_AGENT_INFO_DEVICE, uint32_t, gpu ? HSA_DEVICE_TYPE_GPU : HSA_DEVICE_TYPE_CPU);
        ANSWER(HSA_AGENT_INFO_PROFILE, uint32_t, gpu ? HSA_PROFILE_BASE : HSA_PROFILE_FULL);
        ANSWER(HSA_AGENT_INFO_FEATURE, uint32_t, gpu ? HSA_AGENT_FEATURE_KERNEL_DISPATCH : 0);
        ANSWER(HSA_AGENT_INFO_NODE, uint32_t, (uint32_t)(self - agents));
    default:
        return gpu ? gpu_info(self, (int)attribute, value) : HSA_STATUS_ERROR_INVALID_ARGUMENT;
    }
}

hsa_status_t hsa_agent_iterate_isas(hsa_agent_t agent,
                                    hsa_status_t (*callback)(hsa_isa_t isa, void *data), void *data)
{
    RUNTIME_CALL();
    hsa_status_t result = HSA_STATUS_SUCCESS;
    if (agent_of(agent)->device)
        CALL_BACK(result, callback((hsa_isa_t){agent.handle}, data));
    return result;
}

hsa_status_t hsa_isa_get_info_alt(hsa_isa_t isa, hsa_isa_info_t attribute, void *value)
{
    RUNTIME_CALL();
    const char *name = agent_of((hsa_agent_t){isa.handle})->isa;
    switch (attribute) {
    case HSA_ISA_INFO_NAME:
        memcpy(value, name, strlen(name) + 1);
        return HSA_STATUS_SUCCESS;
        /* ROCR counts the NUL. */
        ANSWER(HSA_ISA_INFO_NAME_LENGTH, uint32_t, (uint32_t)strlen(name) + 1);
    default:
        return HSA_STATUS_ERROR_INVALID_ARGUMENT;
    }
}
