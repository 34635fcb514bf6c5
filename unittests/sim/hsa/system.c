/* Starting the runtime, system information and events. */
#include "standin.h"

#include <inttypes.h>
#include <unistd.h>

enum { MAX_EVENT_HANDLERS = 64, SYSTEM_INFO_XNACK_ENABLED = 0x206 };

static struct {
    hsa_amd_system_event_callback_t callback;
    void *data;
} event_handlers[MAX_EVENT_HANDLERS];
static size_t event_handler_count;
static unsigned references;
static pid_t owner;

hsa_status_t runtime_check(const char *function)
{
    if (references > 0 && owner != getpid())
        sim_violation("%s: the runtime does not survive fork", function);
    if (references > 0)
        return HSA_STATUS_SUCCESS;
    return sim_refuse(HSA_STATUS_ERROR_NOT_INITIALIZED, "%s: the runtime is not running", function);
}

uint64_t runtime_ticks(void)
{
    /* The runtime's clock has an origin of its own. */
    return sim_now_ns() / TICK_NS + UINT64_C(1000000000000);
}

hsa_status_t hsa_init(void)
{
    SIM_CALL();
    if (!owner) {
        owner = getpid();
        agents_discover();
    }
    references++;
    return runtime_check(__func__);
}

hsa_status_t hsa_shut_down(void)
{
    RUNTIME_CALL();
    if (--references == 0)
        event_handler_count = 0;
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_system_get_info(hsa_system_info_t attribute, void *value)
{
    RUNTIME_CALL();
    bool xnack = sim_setting("FERRY_SIM_UNIFIED", 0);
    switch ((int)attribute) {
        ANSWER(HSA_SYSTEM_INFO_VERSION_MAJOR, uint16_t, 1);
        ANSWER(HSA_SYSTEM_INFO_VERSION_MINOR, uint16_t, 1);
        ANSWER(HSA_SYSTEM_INFO_TIMESTAMP, uint64_t, runtime_ticks());
        ANSWER(HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY, uint64_t, 1000000000 / TICK_NS);
        ANSWER(HSA_AMD_SYSTEM_INFO_SVM_ACCESSIBLE_BY_DEFAULT, bool, xnack);
        ANSWER(SYSTEM_INFO_XNACK_ENABLED, bool, xnack);
    default:
        return HSA_STATUS_ERROR_INVALID_ARGUMENT;
    }
}

hsa_status_t hsa_amd_register_system_event_handler(hsa_amd_system_event_callback_t callback,
                                                   void *data)
{
    RUNTIME_CALL();
    if (event_handler_count == MAX_EVENT_HANDLERS)
        return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
    event_handlers[event_handler_count].callback = callback;
    event_handlers[event_handler_count++].data = data;
    return HSA_STATUS_SUCCESS;
}

void runtime_report_memory_fault(const struct agent *agent, uintptr_t address)
{
    hsa_amd_event_t event = {
        .event_type = HSA_AMD_GPU_MEMORY_FAULT_EVENT,
        .memory_fault = {HANDLE(agent), address / PAGE_BYTES * PAGE_BYTES,
                         HSA_AMD_MEMORY_FAULT_PAGE_NOT_PRESENT},
    };
    bool handled = false;
    for (size_t i = 0; i < event_handler_count; i++) {
        hsa_status_t status;
        CALL_BACK(status, event_handlers[i].callback(&event, event_handlers[i].data));
        handled |= status == HSA_STATUS_SUCCESS;
    }
    if (!handled)
        sim_violation("no handler took the memory fault at %#" PRIxPTR, address);
}

hsa_status_t hsa_status_string(hsa_status_t status, const char **status_string)
{
#define NAME(code)                            \
    case HSA_STATUS_##code:                   \
        *status_string = "HSA_STATUS_" #code; \
        return HSA_STATUS_SUCCESS
    switch ((int)status) {
        NAME(SUCCESS);
        NAME(INFO_BREAK);
        NAME(ERROR);
        NAME(ERROR_INVALID_ARGUMENT);
        NAME(ERROR_INVALID_QUEUE_CREATION);
        NAME(ERROR_INVALID_ALLOCATION);
        NAME(ERROR_INVALID_AGENT);
        NAME(ERROR_INVALID_SIGNAL);
        NAME(ERROR_OUT_OF_RESOURCES);
        NAME(ERROR_INVALID_PACKET_FORMAT);
        NAME(ERROR_NOT_INITIALIZED);
        NAME(ERROR_INCOMPATIBLE_ARGUMENTS);
        NAME(ERROR_INVALID_CODE_OBJECT);
        NAME(ERROR_FROZEN_EXECUTABLE);
        NAME(ERROR_INVALID_SYMBOL_NAME);
        NAME(ERROR_EXCEPTION);
        NAME(ERROR_MEMORY_APERTURE_VIOLATION);
        NAME(ERROR_ILLEGAL_INSTRUCTION);
        NAME(ERROR_MEMORY_FAULT);
    default:
        return HSA_STATUS_ERROR_INVALID_ARGUMENT;
    }
}
