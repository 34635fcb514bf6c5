/* What a GPU program asks of its offload runtime. One binary is timed on Ferry and on LLVM. */
#include "measure.h"

#include <omp.h>
#include <stdlib.h>

enum {
    SHORT_ELEMENTS = 512,
    MEGABYTE_ELEMENTS = (1 << 20) / sizeof(double),
    RECORD_ELEMENTS = 16,
    ROW_ELEMENTS = 256,
    DEFERRED_REGIONS = 128,
};

void *llvm_omp_target_lock_mem(void *address, size_t bytes, int device);
void llvm_omp_target_unlock_mem(void *address, int device);

struct arrays {
    double *a, *b, *c;
    size_t count;
    double sum;
};

static struct arrays arrays_make(size_t count)
{
    return (struct arrays){doubles_of(count, 0), doubles_of(count, 1), doubles_of(count, 2), count,
                           0};
}

static void arrays_free(struct arrays *arrays)
{
    free(arrays->a);
    free(arrays->b);
    free(arrays->c);
}

static void empty_step(void *context)
{
    (void)context;
#pragma omp target
    {
    }
}

static void empty(const struct sizes *sizes)
{
    (void)sizes;
    measure(empty_step, NULL);
    int on_host = 1;
#pragma omp target map(from : on_host)
    on_host = omp_is_initial_device();
    require(!on_host, "the regions ran on the host");
}

static void scalar_step(void *context)
{
    long counter = *(long *)context;
#pragma omp target map(tofrom : counter)
    counter++;
    *(long *)context = counter;
}

static void scalar(const struct sizes *sizes)
{
    (void)sizes;
    long counter = 0;
    long steps = measure(scalar_step, &counter);
    require(counter == steps, "the counter");
}

/* Copies all three arrays, unless an enclosing construct keeps them on the device. */
static void triad_step(void *context)
{
    const struct arrays *arrays = context;
    double *a = arrays->a, *b = arrays->b, *c = arrays->c;
    size_t count = arrays->count;
#pragma omp target teams distribute parallel for map(from : a[ : count]) \
    map(to : b[ : count], c[ : count])
    for (size_t i = 0; i < count; i++)
        a[i] = b[i] + 3 * c[i];
}

static void measure_triad(size_t count, bool resident)
{
    struct arrays arrays = arrays_make(count);
    double *a = arrays.a, *b = arrays.b, *c = arrays.c;
#pragma omp target data if (resident) map(from : a[ : count]) map(to : b[ : count], c[ : count])
    measure(triad_step, &arrays);
    require(all_equal(a, count, 7), "the triad");
    arrays_free(&arrays);
}

static void three_4k(const struct sizes *sizes)
{
    (void)sizes;
    measure_triad(SHORT_ELEMENTS, false);
}

static void three_1m(const struct sizes *sizes)
{
    measure_triad(sizes->stream_elements < MEGABYTE_ELEMENTS ? sizes->stream_elements
                                                             : MEGABYTE_ELEMENTS,
                  false);
}

static void triad(const struct sizes *sizes)
{
    measure_triad(sizes->stream_elements, true);
}

static void dot_step(void *context)
{
    struct arrays *arrays = context;
    double *b = arrays->b, *c = arrays->c, sum = 0;
    size_t count = arrays->count;
#pragma omp target teams distribute parallel for reduction(+ : sum) \
    map(to : b[ : count], c[ : count])
    for (size_t i = 0; i < count; i++)
        sum += b[i] * c[i];
    arrays->sum = sum;
}

static void measure_dot(size_t count)
{
    struct arrays arrays = arrays_make(count);
    double *b = arrays.b, *c = arrays.c;
#pragma omp target data map(to : b[ : count], c[ : count])
    measure(dot_step, &arrays);
    require(arrays.sum == 2 * (double)count, "the sum");
    arrays_free(&arrays);
}

static void reduction(const struct sizes *sizes)
{
    measure_dot(sizes->records);
}

static void dot(const struct sizes *sizes)
{
    measure_dot(sizes->stream_elements);
}

static void upload_step(void *context)
{
    const struct arrays *arrays = context;
    // NOLINTNEXTLINE(clang-analyzer-deadcode.DeadStores): the directive reads it
    double *a = arrays->a;
#pragma omp target update to(a[ : arrays->count])
}

static void download_step(void *context)
{
    const struct arrays *arrays = context;
    // NOLINTNEXTLINE(clang-analyzer-deadcode.DeadStores): the directive reads it
    double *a = arrays->a;
#pragma omp target update from(a[ : arrays->count])
}

static void measure_transfer(size_t bytes, void (*step)(void *), bool locked)
{
    size_t count = bytes / sizeof(double);
    double *a = doubles_of(count, 5);
    struct arrays arrays = {.a = a, .count = count};
    int device = omp_get_default_device();
    if (locked)
        require(llvm_omp_target_lock_mem(a, bytes, device), "the lock failed");
#pragma omp target data map(alloc : a[ : count])
    {
        if (step == download_step) {
            upload_step(&arrays);
            a[0] = a[count - 1] = 0;
        }
        measure(step, &arrays);
        if (step == upload_step) {
            a[0] = a[count - 1] = 0;
            download_step(&arrays);
        }
    }
    require(all_equal(a, count, 5), "the copy");
    if (locked)
        llvm_omp_target_unlock_mem(a, device);
    free(a);
}

static void upload(const struct sizes *sizes)
{
    measure_transfer(sizes->transfer_bytes, upload_step, false);
}

static void download(const struct sizes *sizes)
{
    measure_transfer(sizes->transfer_bytes, download_step, false);
}

static void locked_32k(const struct sizes *sizes)
{
    (void)sizes;
    measure_transfer(32 << 10, upload_step, true);
}

struct record {
    double *values;
    size_t count;
};
#pragma omp declare mapper(struct record r) map(r, r.values[ : r.count])

struct records {
    struct record *items;
    size_t count;
};

static void deep_copy_step(void *context)
{
    const struct records *records = context;
    struct record *items = records->items;
    size_t count = records->count;
#pragma omp target teams distribute parallel for map(tofrom : items[ : count])
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < items[i].count; j++)
            items[i].values[j]++;
}

static void deep_copy(const struct sizes *sizes)
{
    struct records records = {calloc(sizes->records, sizeof *records.items), sizes->records};
    require(records.items, "the host is out of memory");
    for (size_t i = 0; i < records.count; i++)
        records.items[i] = (struct record){doubles_of(RECORD_ELEMENTS, 0), RECORD_ELEMENTS};
    long steps = measure(deep_copy_step, &records);
    for (size_t i = 0; i < records.count; i++) {
        require(all_equal(records.items[i].values, RECORD_ELEMENTS, (double)steps), "a record");
        free(records.items[i].values);
    }
    free(records.items);
}

static void strided_step(void *context)
{
    const struct arrays *arrays = context;
    // NOLINTNEXTLINE(clang-analyzer-deadcode.DeadStores): the directive reads it
    double (*grid)[ROW_ELEMENTS] = (void *)arrays->a;
#pragma omp target update to(grid[0 : arrays->count][0 : 1])
}

/* The halo column of a grid. LLVM 22 would lose all but the first of several adjacent ones. */
static void strided(const struct sizes *sizes)
{
    size_t rows = sizes->records, count = rows * ROW_ELEMENTS;
    double *a = doubles_of(count, 0);
#pragma omp target data map(tofrom : a[ : count])
    {
        for (size_t i = 0; i < count; i++)
            a[i] = 1;
        measure(strided_step, &(struct arrays){.a = a, .count = rows});
    }
    for (double *row = a; row < a + count; row += ROW_ELEMENTS)
        require(row[0] == 1 && all_equal(row + 1, ROW_ELEMENTS - 1, 0), "a row");
    free(a);
}

static void deferred_step(void *context)
{
    double *counters = context;
    for (int i = 0; i < DEFERRED_REGIONS; i++) {
#pragma omp target nowait map(tofrom : counters[i : 1])
        counters[i]++;
    }
#pragma omp taskwait
}

static void deferred(const struct sizes *sizes)
{
    (void)sizes;
    double *counters = doubles_of(DEFERRED_REGIONS, 0);
    long steps = measure(deferred_step, counters);
    require(all_equal(counters, DEFERRED_REGIONS, (double)steps), "the counters");
    free(counters);
}

int main(int argc, char **argv)
{
    static const struct workload workloads[] = {
        {"empty", empty},       {"scalar", scalar},         {"three_4k", three_4k},
        {"three_1m", three_1m}, {"reduction", reduction},   {"upload", upload},
        {"download", download}, {"locked_32k", locked_32k}, {"deep_copy", deep_copy},
        {"strided", strided},   {"deferred", deferred},     {"triad", triad},
        {"dot", dot},
    };
    return workloads_main(argc, argv, workloads, sizeof workloads / sizeof *workloads);
}
