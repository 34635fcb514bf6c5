/* The routines that copy and fill memory, at once or as a deferred task. */
#include "abi/selection.h"
#include "launch/transfer.h"
#include "support/diagnostics.h"
#include "support/vector.h"
#include <limits.h>
#include <string.h>

struct job {
    const char *routine;
    struct device *to;
    struct device *from;
    struct call call;
    int fill_value; /* -1 for a copy */
    struct box box; /* last, because a task keeps only the dimensions in use */
};

static enum ferry_status job_init(struct job *job, const char *routine, void *to, int to_device,
                                  const void *from, int from_device)
{
    job->routine = routine;
    job->fill_value = -1;
    TRY(select_for_routine(to_device, &job->to));
    TRY(select_for_routine(from_device, &job->from));
    box_init(&job->box, to, from, 0);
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

static enum ferry_status job_run(const struct job *job)
{
    if (job->fill_value >= 0)
        return transfer_fill(job->to, job->box.to, (uint8_t)job->fill_value, job->box.row_bytes,
                             job->call);
    return transfer_box(job->to, job->from, &job->box, job->call);
}

static size_t job_bytes(const struct job *job)
{
    return offsetof(struct job, box.dimensions) + job->box.rank * sizeof *job->box.dimensions;
}

/* The routine has returned success long ago, so a failure here can only end the program. */
static int32_t run_task(int32_t thread, struct kmp_task *task)
{
    (void)thread;
    struct job job;
    memcpy(&job, task->shared, offsetof(struct job, box.dimensions));
    memcpy(&job, task->shared, job_bytes(&job));
    if (job_run(&job) != FERRY_OK)
        die("%s failed: %s", job.routine, failure());
    return 0;
}

static enum ferry_status job_defer(const struct job *job, int object_count, omp_depend_t *objects)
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
    struct kmp_task *task = __kmpc_omp_target_task_alloc(&nowhere, thread, 0, sizeof *task,
                                                         job_bytes(job), run_task, -1);
    memcpy(task->shared, job, job_bytes(job));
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

static int conclude(struct job *job, enum ferry_status status, struct schedule when)
{
    job->call = when.call;
    if (status == FERRY_OK)
        status = when.call.nowait ? job_defer(job, when.object_count, when.objects) : job_run(job);
    if (likely(status == FERRY_OK))
        return 0;
    report_in_routine(job->routine);
    return -1;
}

#define COPY_PARAMETERS                                                                            \
    void *to, const void *from, size_t bytes, size_t to_offset, size_t from_offset, int to_device, \
        int from_device

static FLATTEN int copy_range(const char *routine, struct schedule when, COPY_PARAMETERS)
{
    struct job job;
    enum ferry_status status = job_init(&job, routine, to, to_device, from, from_device);
    if (status == FERRY_OK)
        status = describe_range(&job.box, bytes, to_offset, from_offset);
    return conclude(&job, status, when);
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
    struct job job;
    enum ferry_status status = job_init(&job, routine, to, to_device, from, from_device);
    if (status == FERRY_OK)
        status = describe_rectangle(&job.box, &shape);
    return conclude(&job, status, when);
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
    struct job job;
    enum ferry_status status = job_init(&job, routine, address, device, address, device);
    job.fill_value = (uint8_t)value;
    if (status == FERRY_OK)
        status = describe_range(&job.box, bytes, 0, 0);
    return conclude(&job, status, when) == 0 ? address : NULL;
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
