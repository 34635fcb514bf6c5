#include "amdgpu/driver.h"

struct hsa_driver hsa;

static const struct driver_symbol symbols[] = {
#define DESCRIBE(name) {#name, offsetof(struct hsa_driver, name), false},
    HSA_FUNCTIONS(DESCRIBE)
#undef DESCRIBE
};

static enum ferry_status start(void)
{
    hsa_status_t result = hsa.hsa_init();
    /* The runtime's word for every failure to open the kernel driver. */
    if (result == HSA_STATUS_ERROR_OUT_OF_RESOURCES)
        return FAIL(FERRY_UNSUPPORTED, "ROCm finds no AMD GPU: there is none, or this user may not "
                                       "open /dev/kfd");
    return hsa_check(result, "hsa_init") == FERRY_OK ? FERRY_OK : FERRY_UNSUPPORTED;
}

const struct driver_library driver_library = {
    .file = "libhsa-runtime64.so.1",
    .root_variable = "ROCM_PATH",
    .usual_root = "/opt/rocm",
    .oldest_version = "ROCm 5",
    .symbols = symbols,
    .symbol_count = COUNT_OF(symbols),
    .table = &hsa,
    .start = start,
};

hsa_status_t hsa_read_agent(hsa_agent_t agent, int attribute, void *value)
{
    return hsa.hsa_agent_get_info(agent, (hsa_agent_info_t)attribute, value);
}

const char *hsa_status_text(hsa_status_t result)
{
    const char *text = NULL;
    hsa.hsa_status_string(result, &text);
    return text ? text : "unknown HSA error";
}
