/* The part of the ROCm HSA runtime that the plugin calls. */
#ifndef FERRY_PLUGINS_AMDGPU_DRIVER_H
#define FERRY_PLUGINS_AMDGPU_DRIVER_H

#include "common/driver_library.h"

#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>

#define HSA_FUNCTIONS(X)                         \
    X(hsa_init)                                  \
    X(hsa_shut_down)                             \
    X(hsa_status_string)                         \
    X(hsa_system_get_info)                       \
    X(hsa_iterate_agents)                        \
    X(hsa_agent_get_info)                        \
    X(hsa_agent_iterate_isas)                    \
    X(hsa_isa_get_info_alt)                      \
    X(hsa_amd_register_system_event_handler)     \
    X(hsa_amd_agent_iterate_memory_pools)        \
    X(hsa_amd_memory_pool_get_info)              \
    X(hsa_amd_agent_memory_pool_get_info)        \
    X(hsa_amd_memory_pool_allocate)              \
    X(hsa_amd_memory_pool_free)                  \
    X(hsa_amd_agents_allow_access)               \
    X(hsa_amd_pointer_info)                      \
    X(hsa_amd_memory_lock)                       \
    X(hsa_amd_memory_unlock)                     \
    X(hsa_amd_memory_async_copy)                 \
    X(hsa_amd_memory_async_copy_rect)            \
    X(hsa_amd_memory_fill)                       \
    X(hsa_code_object_reader_create_from_memory) \
    X(hsa_code_object_reader_destroy)            \
    X(hsa_executable_create_alt)                 \
    X(hsa_executable_load_agent_code_object)     \
    X(hsa_executable_freeze)                     \
    X(hsa_executable_destroy)                    \
    X(hsa_executable_get_symbol_by_name)         \
    X(hsa_executable_symbol_get_info)            \
    X(hsa_queue_create)                          \
    X(hsa_queue_destroy)                         \
    X(hsa_queue_add_write_index_relaxed)         \
    X(hsa_queue_load_read_index_scacquire)       \
    X(hsa_signal_create)                         \
    X(hsa_signal_destroy)                        \
    X(hsa_signal_silent_store_relaxed)           \
    X(hsa_signal_store_screlease)                \
    X(hsa_signal_load_scacquire)                 \
    X(hsa_signal_wait_scacquire)                 \
    X(hsa_amd_profiling_set_profiler_enabled)    \
    X(hsa_amd_profiling_get_dispatch_time)

struct hsa_driver {
#define DECLARE(name) __typeof__(name) *(name);
    HSA_FUNCTIONS(DECLARE)
#undef DECLARE
};

extern struct hsa_driver hsa;

/* Queries newer than the oldest headers we build with. An older runtime answers with an error. */
enum { AGENT_INFO_TIMESTAMP_FREQUENCY = 0xA016, AGENT_INFO_NEAREST_CPU = 0xA113 };

/* hsa_agent_get_info, for standard and AMD attributes alike. */
hsa_status_t hsa_read_agent(hsa_agent_t agent, int attribute, void *value);

const char *hsa_status_text(hsa_status_t result);

/* Records a message for a failed call, and gives the status that the failure stands for. */
static inline enum ferry_status hsa_check(hsa_status_t result, const char *call)
{
    if (result == HSA_STATUS_SUCCESS)
        return FERRY_OK;
    enum ferry_status status =
        result == HSA_STATUS_ERROR_OUT_OF_RESOURCES ? FERRY_OUT_OF_MEMORY : FERRY_DEVICE_ERROR;
    return FAIL(status, "%s failed: %s", call, hsa_status_text(result));
}

#define ROCM_CALL(name, ...) hsa_check(hsa.name(__VA_ARGS__), #name)

#endif
