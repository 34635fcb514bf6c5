// One program with a scene for each end-to-end test, because every build for a GPU takes seconds.
#include <ferry_sim.h>
#include <omp.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cassert>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#pragma omp begin declare target
volatile int seed = 20;
bool announcesItsEnd = false;

struct Constructed {
    int value;
    Constructed() noexcept : value(seed + 1) {}
    ~Constructed()
    {
        if (announcesItsEnd)
            printf("destroyed ");
    }
};
Constructed constructed;

// The SM number for NVIDIA, 1 for AMD and 0 for a CPU.
static int builtFor()
{
#if defined(__CUDA_ARCH__)
    return __CUDA_ARCH__ / 10;
#elif defined(__AMDGPU__)
    return 1;
#else
    return 0;
#endif
}
#pragma omp end declare target

static void printImages()
{
    for (int device = 0; device < omp_get_num_devices(); device++) {
        int target = -1, value = 0;
        constructed.value = -1;
#pragma omp target device(device) map(from : target, value)
        {
            target = builtFor();
            value = constructed.value;
        }
        printf("%d:%d ", target, value);
    }
}

// Passes a block round all devices, and a column of it once more.
static void copyRoundTheDevices()
{
    constexpr size_t side = 64, origin[] = {0, 0}, column[] = {0, 1}, volume[] = {side, 1};
    constexpr size_t extents[] = {side, side};
    static long block[side][side];
    for (size_t row = 0; row < side; row++)
        block[row][0] = static_cast<long>(row);
    int host = omp_get_initial_device(), from = host, failures = 0;
    void *source = block;
    ferry_sim_reset_calls();
    for (int to = 0; to < omp_get_num_devices(); from = to++) {
        void *target = omp_target_alloc(sizeof block, to);
        failures += omp_target_memcpy(target, source, sizeof block, 0, 0, to, from);
        failures += omp_target_memcpy_rect(target, source, sizeof(long), 2, volume, column, origin,
                                           extents, extents, to, from);
        if (from != host)
            omp_target_free(source, from);
        source = target;
    }
    memset(block, 0xff, sizeof block);
    failures += omp_target_memcpy(block, source, sizeof block, 0, 0, host, from);
    omp_target_free(source, from);
    for (size_t row = 0; row < side; row++)
        failures += block[row][0] != long(row) || block[row][1] != long(row) || block[row][2] != 0;
    printf("%d %lu", failures, ferry_sim_calls("cuMemcpyPeer*") + ferry_sim_calls("*pointer_info"));
}

static void printInTurns()
{
    for (int turn = 0; turn < 2; turn++) {
#pragma omp target
        printf("device%d ", turn);
        printf("host%d ", turn);
    }
}

static void faultBy(const char *cause)
{
    int asserts = strcmp(cause, "assert") == 0, *unmapped = &asserts;
    if (strcmp(cause, "deferred") == 0) {
#pragma omp target nowait is_device_ptr(unmapped) // the deferred fault
        *unmapped = 1;
#pragma omp taskwait
    } else {
#pragma omp target is_device_ptr(unmapped) // the direct fault
        {
            assert(!asserts);
            *unmapped = 1;
        }
    }
    puts("survived");
}

static void offloadInChild()
{
    printImages();
    fflush(stdout);
    if (fork() == 0) {
        printImages();
        _exit(0);
    }
    int status;
    wait(&status);
    printf("child %s ", WIFEXITED(status) && WEXITSTATUS(status) ? "failed" : "did not fail");
    printImages();
}

static void printImagesAfter(pid_t child)
{
    if (child)
        wait(nullptr);
    printImages();
}

// Constructed before the driver starts, and so destroyed after it has registered its exit handler.
static struct Holder {
    int value = 0;
    void *block = nullptr;

    void hold()
    {
        block = omp_target_alloc(sizeof value, 0);
#pragma omp target enter data map(to : value)
#pragma omp target
        announcesItsEnd = true;
    }

    ~Holder()
    {
        if (!block)
            return;
        omp_target_free(block, 0);
#pragma omp target map(value)
        value = 5;
#pragma omp target exit data map(from : value)
        printf("holder:%d ", value);
    }
} holder;

int main(int argc, char **argv)
{
    const char *scene = argc > 1 ? argv[1] : "images";
    if (strcmp(scene, "images") == 0)
        printImages();
    else if (strcmp(scene, "copies") == 0)
        copyRoundTheDevices();
    else if (strcmp(scene, "print") == 0)
        printInTurns();
    else if (strcmp(scene, "fork") == 0)
        offloadInChild();
    else if (strcmp(scene, "fork-first") == 0)
        printImagesAfter(fork());
    else if (strcmp(scene, "exit") == 0)
        holder.hold();
    else
        faultBy(scene);
    return 0;
}
