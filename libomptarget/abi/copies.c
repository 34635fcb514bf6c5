/* The routines that copy and fill memory, at once or as a deferred task. */
#include "abi/selection.h"
#include "launch/transfer.h"
#include "support/diagnostics.h"
#include "support/vector.h"
#include "tasks/run.h"
#include <limits.h>
#include <string.h>

struct request {
    const char *routine;
    struct device *to;
    struct device *from;
    struct call call;
    int fill_value; /* -1 for a copy */
    struct box box; /* last, because a task keeps only the dimensions in use */
};

static enum ferry_status request_init(struct request *request, const char *routine, void *to,
                                      int to_device, const void *from, int from_device)
{
    request->routine = routine;
    request->fill_value = -1;
    TRY(select_for_routine(to_device, &request->to));
    TRY(select_for_routine(from_device, &request->from));
    box_init(&request->box, to, from, 0);
    return FERRY_OK;
}

static enum ferry_status check_pointers(const struct box *box)
{
    if (!box_is_empty(box) && (!box->to || !box->from))
        return fail(FERRY_INVALID, "the %s is NULL", box->to ? "source" : "destination");
    return FERRY_OK;
}

static bool fits(const void *address, size_t offset, size_t bytes)
{
    uintptr_t end;
    return !__builtin_add_overflow((uintptr_t)address, offset, &end) &&
           !__builtin_add_overflow(end, bytes, &end) && bytes <= PTRDIFF_MAX;
}

static enum ferry_status describe_range(struct box *box, size_t bytes, size_t to_offset,
                                        size_t from_offset)
{
    box->row_bytes = bytes;
    TRY(check_pointers(box));
    if (!fits(box->to, to_offset, bytes) || !fits(box->from, from_offset, bytes))
        return fail(FERRY_INVALID, "%zu bytes at those offsets do not fit in memory", bytes);
    if (bytes > 0) {
        box->to += to_offset;
        box->from += from_offset;
    }
    return FERRY_OK;
}

struct rectangle {
    size_t element_bytes;
    int rank;
    const size_t *volume;
    const size_t *to_offsets;
    const size_t *from_offsets;
    const size_t *to_dimensions;
    const size_t *from_dimensions;
};

/* Moves one side's start to its offset in a dimension, and its pitch out to the next dimension. */
static bool step_out(size_t *start, size_t *pitch, size_t offset, size_t count, size_t dimension)
{
    if (offset > dimension || count > dimension - offset)
        return false;
    *start += offset * *pitch;
    return !__builtin_mul_overflow(*pitch, dimension, pitch) && *pitch <= PTRDIFF_MAX;
}

static enum ferry_status describe_rectangle(struct box *box, const struct rectangle *shape)
{
    if (shape->rank < 1 || !shape->volume || !shape->to_offsets || !shape->from_offsets ||
        !shape->to_dimensions || !shape->from_dimensions)
        return fail(FERRY_INVALID, "it needs at least one dimension, and all five arrays");
    box->row_bytes = shape->element_bytes;
    size_t to_start = 0, from_start = 0;
    struct box_dimension next = {0, shape->element_bytes, shape->element_bytes};
    for (int i = shape->rank - 1; i >= 0; i--) {
        /* The outermost extent gives no pitch, and programs pass whatever is to hand for it. */
        size_t to_extent =
            i > 0 ? shape->to_dimensions[i] : shape->to_offsets[i] + shape->volume[i];
        size_t from_extent =
            i > 0 ? shape->from_dimensions[i] : shape->from_offsets[i] + shape->volume[i];
        next.count = shape->volume[i];
        if (!box_repeat(box, next) ||
            !step_out(&to_start, &next.to_pitch, shape->to_offsets[i], next.count, to_extent) ||
            !step_out(&from_start, &next.from_pitch, shape->from_offsets[i], next.count,
                      from_extent))
            return fail(FERRY_INVALID,
                        "in dimension %d, %zu elements at offsets %zu and %zu do not fit the "
                        "arrays or the address space",
                        i, shape->volume[i], shape->to_offsets[i], shape->from_offsets[i]);
    }
    return describe_range(box, box->row_bytes, to_start, from_start);
}

static enum ferry_status request_run(const struct request *request)
{
    if (request->fill_value >= 0)
        return transfer_fill(request->to, request->box.to, (uint8_t)request->fill_value,
                             request->box.row_bytes, request->call);
    return transfer_box(request->to, request->from, &request->box, request->call);
}

static size_t request_bytes(const struct request *request)
{
    return offsetof(struct request, box.dimensions) +
           request->box.rank * sizeof *request->box.dimensions;
}

/* The one device whose queue can take the whole request, or NULL. Under unified shared memory an
 * address may be the host's whatever the program says. */
static struct device *device_for_queue(const struct request *request)
{
    struct device *device = request->to ? request->to : request->from;
    bool is_one_device = !request->to || !request->from || request->to == request->from;
    return device && is_one_device && !device_is_immediate(device) &&
                   !registry_requires_shared_memory() && !box_is_empty(&request->box)
               ? device
               : NULL;
}

static enum ferry_status request_run_as_job(const struct request *request, struct run *run)
{
    struct device *device = device_for_queue(request);
    if (!device) {
        run_await_predecessors(run);
        return request_run(request);
    }
    struct lane *lane;
    TRY(run_acquire_lane(run, device, &lane));
    enum ferry_direction direction = !request->from ? FERRY_TO_DEVICE
                                     : request->to  ? FERRY_DEVICE_TO_DEVICE
                                                    : FERRY_TO_HOST;
    TRY(request->fill_value >= 0
            ? transfer_submit_fill(lane, request->box.to, (uint8_t)request->fill_value,
                                   request->box.row_bytes, request->call)
            : transfer_submit_box(lane, direction, &request->box, request->call));
    /* Memory that the host can read may be passed as the device's. Writing it counts as a kernel.
     */
    bool may_write_host =
        request->to && !device_holds(device, FERRY_MEMORY_DEVICE, request->box.to, 0);
    if (run_leave_in_flight(run, may_write_host))
        return backlog_add_routine(lane, direction != FERRY_TO_HOST);
    TRY(queue_finish(&lane->queue));
    construct_await_predecessors(&lane->construct);
    return FERRY_OK;
}

/* The routine has returned success long ago, so a failure here can only end the program. */
static int32_t run_task(int32_t thread, struct kmp_task *task)
{
    (void)thread;
    struct request request;
    memcpy(&request, task->shared, offsetof(struct request, box.dimensions));
    memcpy(&request, task->shared, request_bytes(&request));
    struct run *run = run_current();
    if ((run ? request_run_as_job(&request, run) : request_run(&request)) != FERRY_OK)
        die("%s failed: %s", request.routine, failure());
    return 0;
}

static OUT_OF_LINE enum ferry_status request_defer(const struct request *request, int object_count,
                                                   omp_depend_t *objects)
{
    if (object_count < 0 || (object_count > 0 && !objects))
        return fail(FERRY_INVALID, "its list of %d depend objects is missing", object_count);
    /* A depend object points at its dependences, and the record before those holds their number. */
    VECTOR(struct kmp_dependence) dependences = {0};
    for (int i = 0; i < object_count; i++) {
        const struct kmp_dependence *first = objects[i];
        for (intptr_t k = 0; first && k < first[-1].address; k++)
            *vector_push(&dependences) = first[k];
    }
    static const struct __tgt_ident nowhere = {.Source = ";unknown;unknown;0;0;;"};
    int32_t thread = __kmpc_global_thread_num(&nowhere);
    struct kmp_task *task = __kmpc_omp_target_task_alloc(
        &nowhere, thread, TASK_IS_ROUTINE, sizeof *task, request_bytes(request), run_task, -1);
    memcpy(task->shared, request, request_bytes(request));
    __kmpc_omp_task_with_deps(&nowhere, thread, task, (int32_t)dependences.count, dependences.data,
                              0, NULL);
    vector_free(&dependences);
    return FERRY_OK;
}

/* When the work is to be done. */
struct schedule {
    struct call call;
    int object_count;
    omp_depend_t *objects;
};

#define NOW ((struct schedule){.call = THIS_CALL(false)})
#define AFTER(count, objects) ((struct schedule){THIS_CALL(true), count, objects})

static int conclude(struct request *request, enum ferry_status status, struct schedule when)
{
    request->call = when.call;
    if (status == FERRY_OK)
        status = when.call.nowait ? request_defer(request, when.object_count, when.objects)
                                  : request_run(request);
    if (likely(status == FERRY_OK))
        return 0;
    report_in_routine(request->routine);
    return -1;
}

#define COPY_PARAMETERS                                                                            \
    void *to, const void *from, size_t bytes, size_t to_offset, size_t from_offset, int to_device, \
        int from_device

static FLATTEN int copy_range(const char *routine, struct schedule when, COPY_PARAMETERS)
{
    struct request request;
    enum ferry_status status = request_init(&request, routine, to, to_device, from, from_device);
    if (status == FERRY_OK)
        status = describe_range(&request.box, bytes, to_offset, from_offset);
    return conclude(&request, status, when);
}

int omp_target_memcpy(COPY_PARAMETERS)
{
    return copy_range(__func__, NOW, to, from, bytes, to_offset, from_offset, to_device,
                      from_device);
}

int omp_target_memcpy_async(COPY_PARAMETERS, int object_count, omp_depend_t *objects)
{
    return copy_range(__func__, AFTER(object_count, objects), to, from, bytes, to_offset,
                      from_offset, to_device, from_device);
}

static int copy_rectangle(const char *routine, struct schedule when, void *to, int to_device,
                          const void *from, int from_device, struct rectangle shape)
{
    if (!to && !from)
        return INT_MAX; /* a question: how many dimensions are supported? */
    struct request request;
    enum ferry_status status = request_init(&request, routine, to, to_device, from, from_device);
    if (status == FERRY_OK)
        status = describe_rectangle(&request.box, &shape);
    return conclude(&request, status, when);
}

#define RECTANGLE_PARAMETERS                                                               \
    void *to, const void *from, size_t element_bytes, int rank, const size_t *volume,      \
        const size_t *to_offsets, const size_t *from_offsets, const size_t *to_dimensions, \
        const size_t *from_dimensions, int to_device, int from_device

int omp_target_memcpy_rect(RECTANGLE_PARAMETERS)
{
    return copy_rectangle(__func__, NOW, to, to_device, from, from_device,
                          (struct rectangle){element_bytes, rank, volume, to_offsets, from_offsets,
                                             to_dimensions, from_dimensions});
}

int omp_target_memcpy_rect_async(RECTANGLE_PARAMETERS, int object_count, omp_depend_t *objects)
{
    return copy_rectangle(__func__, AFTER(object_count, objects), to, to_device, from, from_device,
                          (struct rectangle){element_bytes, rank, volume, to_offsets, from_offsets,
                                             to_dimensions, from_dimensions});
}

static void *fill(const char *routine, struct schedule when, void *address, int value, size_t bytes,
                  int device)
{
    struct request request;
    enum ferry_status status = request_init(&request, routine, address, device, address, device);
    request.fill_value = (uint8_t)value;
    if (status == FERRY_OK)
        status = describe_range(&request.box, bytes, 0, 0);
    return conclude(&request, status, when) == 0 ? address : NULL;
}

void *omp_target_memset(void *address, int value, size_t bytes, int device)
{
    return fill(__func__, NOW, address, value, bytes, device);
}

void *omp_target_memset_async(void *address, int value, size_t bytes, int device, int object_count,
                              omp_depend_t *objects)
{
    return fill(__func__, AFTER(object_count, objects), address, value, bytes, device);
}
