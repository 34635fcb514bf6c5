/* Copies and fills. Only signals order a copy against packets and other copies. */
#include "engine/copy.h"
#include "standin.h"

#include <inttypes.h>
#include <stdlib.h>

struct transfer {
    struct sim_work work;
    const char *function;
    struct sim_copy copy;
    const struct agent *agents[2];
    bool fails;
    struct sim_signal *waits[];
};

struct ordering {
    uint32_t count;
    const hsa_signal_t *dependencies;
    hsa_signal_t completion;
};

static bool copies_are_timed;

static void end_check(const struct transfer *transfer, struct sim_copy_end *end)
{
    const char *problem = sim_copy_end_problem(&transfer->copy, end);
    const struct agent *own = transfer->agents[end == &transfer->copy.from];
    /* A GPU makes the copy. A CPU that is named only says where its own end lies. */
    for (int i = 0; i < 2 && !problem; i++)
        if ((transfer->agents[i]->device || transfer->agents[i] == own) &&
            !agent_reaches(transfer->agents[i], sim_memory_find(end->address, 1)))
            problem = "cannot be reached by an agent of the copy";
    if (problem)
        sim_violation("%s: %zu bytes at %#" PRIxPTR " %s", transfer->function,
                      sim_copy_extent(&transfer->copy, end), end->address, problem);
}

/* Done twice, since access must last from submission to completion. */
static void transfer_check(struct transfer *transfer)
{
    end_check(transfer, &transfer->copy.to);
    end_check(transfer, &transfer->copy.from);
    sim_copy_check_overlap(transfer->function, &transfer->copy);
}

static enum sim_progress transfer_run(struct sim_work *work)
{
    struct transfer *transfer = (struct transfer *)work;
    struct signal *completion = (struct signal *)work->completion;
    if (transfer->fails) {
        completion->base.value = -1;
        work->abandoned = true;
        return SIM_FINISHED;
    }
    uint64_t start = runtime_ticks();
    transfer_check(transfer);
    sim_copy_run(&transfer->copy);
    if (copies_are_timed)
        completion->times = (hsa_amd_profiling_dispatch_time_t){start, runtime_ticks()};
    return SIM_FINISHED;
}

static void transfer_retire(struct sim_work *work)
{
    free(work);
}

/* An injected failure with a negative code is reported late, through the signal. */
static hsa_status_t transfer_submit(const struct sim_call *call, struct sim_copy copy,
                                    hsa_agent_t to, hsa_agent_t from, struct ordering ordering)
{
    const char *function = call->counter->name;
    if (call->injected > 0)
        return (hsa_status_t)call->injected;
    CHECK(runtime_check(function));
    if (!copy.to.address || !copy.from.address || !ordering.completion.handle ||
        !ordering.dependencies != (ordering.count == 0))
        return sim_refuse(HSA_STATUS_ERROR_INVALID_ARGUMENT,
                          "%s: a pointer, a signal or the list of dependencies is wrong", function);
    struct signal *completion = OBJECT("signal", ordering.completion);
    /* ROCR then leaves the signal alone too. */
    if (sim_copy_is_empty(&copy))
        return HSA_STATUS_SUCCESS;

    struct transfer *transfer = sim_allocate(sizeof *transfer + ordering.count * sizeof(void *));
    *transfer = (struct transfer){
        .work = {transfer_run, transfer_retire, .waits = transfer->waits,
                 .wait_count = ordering.count},
        .function = function,
        .copy = copy,
        .agents = {agent_of(to), agent_of(from)},
        .fails = call->injected < 0,
    };
    transfer_check(transfer);
    for (uint32_t i = 0; i < ordering.count; i++)
        transfer->waits[i] = OBJECT("signal", ordering.dependencies[i]);
    sim_work_set_completion(&transfer->work, &completion->base);
    sim_work_submit(&transfer->work);
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_memory_async_copy(void *dst, hsa_agent_t dst_agent, const void *src,
                                       hsa_agent_t src_agent, size_t size, uint32_t num_dep_signals,
                                       const hsa_signal_t *dep_signals,
                                       hsa_signal_t completion_signal)
{
    SIM_CALL_THAT_CANNOT_FAIL();
    return transfer_submit(&call, sim_copy_linear((uintptr_t)dst, (uintptr_t)src, size), dst_agent,
                           src_agent,
                           (struct ordering){num_dep_signals, dep_signals, completion_signal});
}

static hsa_status_t end_of_box(const hsa_pitched_ptr_t *side, const hsa_dim3_t *corner,
                               const hsa_dim3_t *range, struct sim_copy_end *end)
{
    uintptr_t base = (uintptr_t)side->base;
    if ((base | side->pitch | side->slice) % 4 != 0 || side->pitch == 0 ||
        (uint64_t)corner->x + range->x > side->pitch ||
        (side->slice ? (uint64_t)corner->y + range->y > side->slice / side->pitch : range->z > 1))
        return HSA_STATUS_ERROR_INVALID_ARGUMENT;
    *end = (struct sim_copy_end){
        .address = base + corner->z * side->slice + corner->y * side->pitch + corner->x,
        .pitch = {side->pitch, side->slice},
    };
    return HSA_STATUS_SUCCESS;
}

hsa_status_t
hsa_amd_memory_async_copy_rect(const hsa_pitched_ptr_t *dst, const hsa_dim3_t *dst_offset,
                               const hsa_pitched_ptr_t *src, const hsa_dim3_t *src_offset,
                               const hsa_dim3_t *range, hsa_agent_t copy_agent,
                               hsa_amd_copy_direction_t dir, uint32_t num_dep_signals,
                               const hsa_signal_t *dep_signals, hsa_signal_t completion_signal)
{
    SIM_CALL_THAT_CANNOT_FAIL();
    if (dir == hsaHostToHost || !agent_of(copy_agent)->device)
        return REFUSE(INVALID_ARGUMENT, "only a GPU's copy engine can do this");
    struct sim_copy copy = {.row_bytes = range->x, .count = {range->y, range->z}};
    CHECK(end_of_box(dst, dst_offset, range, &copy.to));
    CHECK(end_of_box(src, src_offset, range, &copy.from));
    return transfer_submit(&call, copy, copy_agent, copy_agent,
                           (struct ordering){num_dep_signals, dep_signals, completion_signal});
}

/* The next two happen at once, and wait for nothing that is pending. */

hsa_status_t hsa_memory_copy(void *dst, const void *src, size_t size)
{
    RUNTIME_CALL();
    struct sim_copy copy = sim_copy_linear((uintptr_t)dst, (uintptr_t)src, size);
    if (size == 0)
        return HSA_STATUS_SUCCESS;
    if (sim_copy_end_problem(&copy, &copy.to) || sim_copy_end_problem(&copy, &copy.from))
        sim_violation("%s: an end of the copy is out of bounds", __func__);
    sim_copy_run(&copy);
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_memory_fill(void *ptr, uint32_t value, size_t count)
{
    RUNTIME_CALL();
    struct sim_copy fill = sim_copy_linear((uintptr_t)ptr, 0, count * sizeof value);
    if (!ptr || fill.to.address % sizeof value != 0)
        return REFUSE(INVALID_ARGUMENT, "%p is not an aligned address", ptr);
    if (!sim_memory_holding(fill.to.address, fill.row_bytes))
        return REFUSE(INVALID_ALLOCATION, "%zu words at %p are not in one allocation", count, ptr);
    sim_fill_run(&fill, value, sizeof value);
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_profiling_async_copy_enable(bool enable)
{
    RUNTIME_CALL();
    copies_are_timed = enable;
    return HSA_STATUS_SUCCESS;
}
