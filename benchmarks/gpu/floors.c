/* The same work written straight on the CUDA driver API: what no runtime can be expected to beat.
 * Data is resident or pinned, and waits spin. Usage: floors CUBIN [--small] NAME... */
#include "floors/kernels.h"
#include "measure.h"

#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CUDA(call) require((call) == CUDA_SUCCESS, #call)

enum { MAX_IMAGE_BYTES = 1 << 20 };

static CUdevice device;
static CUmodule module;
static CUstream stream;

struct job {
    CUfunction kernel;
    unsigned blocks;
    CUdeviceptr a, b, c;
    size_t count;
    double *pinned;
    double sum;
};

static CUfunction kernel_named(const char *name)
{
    CUfunction kernel;
    CUDA(cuModuleGetFunction(&kernel, module, name));
    return kernel;
}

static double *pinned_doubles(size_t count)
{
    void *pinned;
    CUDA(cuMemHostAlloc(&pinned, count * sizeof(double), CU_MEMHOSTALLOC_DEVICEMAP));
    return pinned;
}

static void upload_step(void *context)
{
    const struct job *job = context;
    CUDA(cuMemcpyHtoDAsync(job->a, job->pinned, job->count * sizeof(double), stream));
    CUDA(cuStreamSynchronize(stream));
}

static void download_step(void *context)
{
    const struct job *job = context;
    CUDA(cuMemcpyDtoHAsync(job->pinned, job->a, job->count * sizeof(double), stream));
    CUDA(cuStreamSynchronize(stream));
}

/* A device array of one value, sent through the job's pinned memory. */
static CUdeviceptr device_doubles(struct job job, double value)
{
    for (size_t i = 0; i < job.count; i++)
        job.pinned[i] = value;
    CUDA(cuMemAlloc(&job.a, job.count * sizeof(double)));
    upload_step(&job);
    return job.a;
}

static struct job job_start(size_t count, const char *kernel)
{
    struct job job = {.count = count, .pinned = pinned_doubles(count)};
    if (kernel) {
        job.kernel = kernel_named(kernel);
        job.blocks = (unsigned)((count + FLOOR_BLOCK_THREADS - 1) / FLOOR_BLOCK_THREADS);
        job.b = device_doubles(job, 1);
        job.c = device_doubles(job, 2);
    }
    job.a = device_doubles(job, 5);
    return job;
}

static void job_finish(const struct job *job)
{
    CUDA(cuMemFree(job->a));
    if (job->kernel) {
        CUDA(cuMemFree(job->b));
        CUDA(cuMemFree(job->c));
    }
    CUDA(cuMemFreeHost(job->pinned));
}

static void require_on_device(struct job *job, double expected)
{
    memset(job->pinned, 0, job->count * sizeof(double));
    download_step(job);
    require(all_equal(job->pinned, job->count, expected), "the array on the device");
}

static void empty_step(void *kernel)
{
    CUDA(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, NULL, NULL));
    CUDA(cuStreamSynchronize(stream));
}

static void empty(const struct sizes *sizes)
{
    (void)sizes;
    measure(empty_step, kernel_named("empty"));
}

static void measure_transfer(const struct sizes *sizes, void (*step)(void *))
{
    struct job job = job_start(sizes->transfer_bytes / sizeof(double), NULL);
    measure(step, &job);
    require_on_device(&job, 5);
    job_finish(&job);
}

static void upload(const struct sizes *sizes)
{
    measure_transfer(sizes, upload_step);
}

static void download(const struct sizes *sizes)
{
    measure_transfer(sizes, download_step);
}

static void run_kernel(struct job *job, void *output)
{
    void *parameters[] = {output, &job->b, &job->c, &job->count};
    CUDA(cuLaunchKernel(job->kernel, job->blocks, 1, 1, FLOOR_BLOCK_THREADS, 1, 1, 0, stream,
                        parameters, NULL));
    CUDA(cuStreamSynchronize(stream));
}

static void triad_step(void *context)
{
    struct job *job = context;
    run_kernel(job, &job->a);
}

static void triad(const struct sizes *sizes)
{
    struct job job = job_start(sizes->stream_elements, "triad");
    measure(triad_step, &job);
    require_on_device(&job, 7);
    job_finish(&job);
}

/* The blocks write their sums straight to pinned memory, and the host adds those. */
static void dot_step(void *context)
{
    struct job *job = context;
    run_kernel(job, &job->pinned);
    job->sum = 0;
    for (unsigned block = 0; block < job->blocks; block++)
        job->sum += job->pinned[block];
}

static void measure_dot(size_t count)
{
    struct job job = job_start(count, "dot");
    int units, blocks_per_unit;
    CUDA(cuDeviceGetAttribute(&units, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device));
    CUDA(cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks_per_unit, job.kernel,
                                                     FLOOR_BLOCK_THREADS, 0));
    if (job.blocks > (unsigned)(units * blocks_per_unit))
        job.blocks = (unsigned)(units * blocks_per_unit);
    measure(dot_step, &job);
    require(job.sum == 2 * (double)count, "the sum");
    job_finish(&job);
}

static void reduction(const struct sizes *sizes)
{
    measure_dot(sizes->records);
}

static void dot(const struct sizes *sizes)
{
    measure_dot(sizes->stream_elements);
}

static void start_driver(const char *image_path)
{
    static _Alignas(16) char image[MAX_IMAGE_BYTES];
    FILE *file = fopen(image_path, "rb");
    require(file && fread(image, 1, sizeof image, file) > 0 && feof(file), "the cubin's file");
    fclose(file);
    CUcontext context;
    CUDA(cuInit(0));
    CUDA(cuDeviceGet(&device, 0));
    CUDA(cuDevicePrimaryCtxRetain(&context, device));
    CUDA(cuCtxSetCurrent(context));
    CUDA(cuModuleLoadData(&module, image));
    CUDA(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
}

int main(int argc, char **argv)
{
    static const struct workload floors[] = {
        {"empty", empty},         {"upload", upload}, {"download", download},
        {"reduction", reduction}, {"triad", triad},   {"dot", dot},
    };
    require(argc > 1, "usage: floors CUBIN [--small] NAME...");
    start_driver(argv[1]);
    return workloads_main(argc - 1, argv + 1, floors, sizeof floors / sizeof *floors);
}
