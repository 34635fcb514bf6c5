/* The machine's AMD GPUs and memory pools, found once and never changed. */
#ifndef FERRY_PLUGINS_AMDGPU_TOPOLOGY_H
#define FERRY_PLUGINS_AMDGPU_TOPOLOGY_H

#include "amdgpu/driver.h"

/* Eight accelerators split eight ways make 64. */
enum { MAX_GPUS = 128, MAX_ISAS = 4, TARGET_ID_SIZE = 64 };

/* A handle is zero where the agent has no such pool. */
struct agent_pools {
    hsa_agent_t owner;
    hsa_amd_memory_pool_t coarse;
    hsa_amd_memory_pool_t fine;
    hsa_amd_memory_pool_t arguments;
    size_t coarse_bytes;
    size_t shared_bytes; /* the LDS of one compute unit */
};

struct gpu {
    hsa_agent_t agent;
    struct agent_pools own;
    struct agent_pools host; /* of the nearest CPU */
    /* Such as gfx90a:sramecc+:xnack-. The GPU's own comes first, then generic ones it accepts. */
    char isas[MAX_ISAS][TARGET_ID_SIZE];
    uint32_t isa_count;
};

struct topology {
    uint32_t gpu_count;
    hsa_agent_t agents[MAX_GPUS];
    struct gpu gpus[MAX_GPUS];
    uint64_t timestamp_hz;
    bool shares_host_memory;
};

/* NULL until a probe has succeeded. */
extern const struct topology *_Atomic topology;

enum ferry_status topology_probe(uint32_t *gpu_count);
enum ferry_status topology_gpu_at(uint32_t ordinal, const struct gpu **gpu);

#endif
