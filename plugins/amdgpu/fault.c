#include "amdgpu/fault.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

static atomic_flag claimed = ATOMIC_FLAG_INIT;
static atomic_bool faulted; /* set once `cause` is complete */
static char cause[512];
static atomic_int busy_queues;

void fault_record(const char *format, ...)
{
    if (atomic_flag_test_and_set(&claimed))
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    atomic_store_explicit(&faulted, true, memory_order_release);
}

void fault_on_queue_error(hsa_status_t error, hsa_queue_t *queue, void *context)
{
    (void)queue, (void)context;
    if (error == HSA_STATUS_ERROR_OUT_OF_RESOURCES)
        fault_record("the GPU has too little memory left for a kernel's stacks; free some, or "
                     "lower LIBOMPTARGET_STACK_SIZE");
    else
        fault_record("a kernel faulted: %s", hsa_status_text(error));
}

/* Answering with an error leaves the event to the runtime, which prints it and aborts. That is
 * right for a fault in HIP code: claiming it would leave that code waiting for ever. */
static hsa_status_t on_system_event(const hsa_amd_event_t *event, void *context)
{
    (void)context;
    if (event->event_type != HSA_AMD_GPU_MEMORY_FAULT_EVENT || atomic_load(&busy_queues) == 0)
        return HSA_STATUS_ERROR;
    const hsa_amd_gpu_memory_fault_info_t *fault = &event->memory_fault;
    if (fault->fault_reason_mask & (HSA_AMD_MEMORY_FAULT_DRAMECC | HSA_AMD_MEMORY_FAULT_SRAMECC))
        fault_record("the GPU's memory has an uncorrectable error");
    else if (fault->fault_reason_mask & HSA_AMD_MEMORY_FAULT_READ_ONLY)
        fault_record("a kernel faulted: it wrote to read-only memory near 0x%" PRIx64,
                     fault->virtual_address);
    else
        fault_record("a kernel faulted: an illegal memory access near 0x%" PRIx64 FAULT_ADVICE,
                     fault->virtual_address);
    return HSA_STATUS_SUCCESS;
}

void fault_watch_system(void)
{
    /* Should this fail, a fault still ends the process, with the runtime's own message. */
    hsa.hsa_amd_register_system_event_handler(on_system_event, NULL);
}

void fault_note_busy_queues(int change)
{
    atomic_fetch_add(&busy_queues, change);
}

enum ferry_status fault_check(void)
{
    if (driver_lost_by_fork)
        return driver_fail_after_fork();
    if (atomic_load_explicit(&faulted, memory_order_acquire))
        return FAIL(FERRY_DEVICE_ERROR, "%s", cause);
    return FERRY_OK;
}

bool fault_allows_cleanup(void)
{
    return driver_allows_cleanup() && !atomic_load(&faulted);
}
