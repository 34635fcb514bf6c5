/* Starting the driver, and what it says about its devices. */
#include "standin.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct sim_device devices[SIM_MAX_DEVICES];
static uint32_t device_count;
static pid_t owner; /* the process that called cuInit */
static bool shut_down;

static void driver_shut_down(void)
{
    shut_down = true;
}

CUresult driver_check(const char *function)
{
    if (inside_host_callback)
        sim_violation("%s was called from a host callback", function);
    if (shut_down)
        return CUDA_ERROR_DEINITIALIZED;
    if (owner == getpid())
        return CUDA_SUCCESS;
    return sim_refuse(CUDA_ERROR_NOT_INITIALIZED, "%s: %s", function,
                      owner ? "the driver does not survive fork" : "cuInit has not been called");
}

int driver_version(void)
{
    return (int)sim_setting("FERRY_SIM_CUDA_VERSION", CUDA_VERSION);
}

void driver_require(const char *function, int version)
{
    if (driver_version() < version)
        sim_violation("a driver of version %d has no %s", driver_version(), function);
}

CUresult cuInit(unsigned Flags)
{
    SIM_CALL();
    if (Flags != 0)
        return REFUSE(INVALID_VALUE, "the flags must be 0");
    if (owner)
        return driver_check(__func__);
    device_count = sim_devices_discover("FERRY_SIM_CUDA", "sm_90,sm_90", devices);
    if (device_count == 0)
        return CUDA_ERROR_NO_DEVICE;
    owner = getpid();
    atexit(driver_shut_down); /* as the real driver does */
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *driverVersion)
{
    SIM_CALL();
    *driverVersion = driver_version();
    return CUDA_SUCCESS;
}

CUresult device_find(CUdevice ordinal, struct sim_device **device)
{
    if (ordinal < 0 || (uint32_t)ordinal >= device_count) {
        sim_refuse(0, "there is no device %d", ordinal);
        return CUDA_ERROR_INVALID_DEVICE;
    }
    *device = &devices[ordinal];
    return CUDA_SUCCESS;
}

int device_capability(const struct sim_device *device)
{
    return (int)strtol(device->architecture + strlen("sm_"), NULL, 10);
}

uint32_t device_shared_bytes(const struct sim_device *device)
{
    int capability = device_capability(device);
    return (capability < 80 ? 64 : capability == 90 || capability == 100 ? 227 : 99) << 10;
}

#define DEVICE_CALL(ordinal)   \
    DRIVER_CALL();             \
    struct sim_device *device; \
    CHECK(device_find(ordinal, &device))

CUresult cuDeviceGetCount(int *count)
{
    DRIVER_CALL();
    *count = (int)device_count;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *handle, int ordinal) // NOLINT(*-parameter-name): `device` is taken
{
    DEVICE_CALL(ordinal);
    *handle = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev)
{
    DEVICE_CALL(dev);
    snprintf(name, (size_t)len, "Simulated %s", device->architecture);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice dev)
{
    DEVICE_CALL(dev);
    for (int i = 0; i < (int)sizeof uuid->bytes; i++)
        uuid->bytes[i] = (char)(0x11 * i + dev);
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice dev)
{
    DEVICE_CALL(dev);
    *bytes = device->memory_bytes;
    return CUDA_SUCCESS;
}

CUresult cuDeviceCanAccessPeer(int *canAccessPeer, CUdevice dev, CUdevice peerDev)
{
    DEVICE_CALL(dev);
    CHECK(device_find(peerDev, &device));
    *canAccessPeer = dev != peerDev && sim_devices_are_peers();
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev)
{
    DEVICE_CALL(dev);
#define ATTRIBUTE(name) [CU_DEVICE_ATTRIBUTE_##name]
    /* The rest are features that this GPU lacks. */
    const int values[CU_DEVICE_ATTRIBUTE_MAX] = {
        ATTRIBUTE(COMPUTE_CAPABILITY_MAJOR) = device_capability(device) / 10,
        ATTRIBUTE(COMPUTE_CAPABILITY_MINOR) = device_capability(device) % 10,
        ATTRIBUTE(MULTIPROCESSOR_COUNT) = SIM_COMPUTE_UNITS,
        ATTRIBUTE(WARP_SIZE) = WARP_SIZE,
        ATTRIBUTE(MAX_THREADS_PER_BLOCK) = SIM_MAX_BLOCK_THREADS,
        ATTRIBUTE(MAX_THREADS_PER_MULTIPROCESSOR) = SIM_THREADS_PER_UNIT,
        ATTRIBUTE(MAX_BLOCKS_PER_MULTIPROCESSOR) = BLOCKS_PER_UNIT,
        ATTRIBUTE(MAX_BLOCK_DIM_X) = SIM_MAX_BLOCK_THREADS,
        ATTRIBUTE(MAX_BLOCK_DIM_Y) = SIM_MAX_BLOCK_THREADS,
        ATTRIBUTE(MAX_BLOCK_DIM_Z) = MAX_BLOCK_Z,
        ATTRIBUTE(MAX_GRID_DIM_X) = INT32_MAX,
        ATTRIBUTE(MAX_GRID_DIM_Y) = MAX_GRID_YZ,
        ATTRIBUTE(MAX_GRID_DIM_Z) = MAX_GRID_YZ,
        ATTRIBUTE(MAX_REGISTERS_PER_BLOCK) = REGISTERS_PER_UNIT,
        ATTRIBUTE(MAX_REGISTERS_PER_MULTIPROCESSOR) = REGISTERS_PER_UNIT,
        ATTRIBUTE(MAX_SHARED_MEMORY_PER_BLOCK) = DEFAULT_SHARED_BYTES,
        ATTRIBUTE(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN) = (int)device_shared_bytes(device),
        ATTRIBUTE(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR) = (int)device_shared_bytes(device),
        ATTRIBUTE(TOTAL_CONSTANT_MEMORY) = 64 << 10,
        ATTRIBUTE(MAX_PITCH) = MAX_PITCH,
        ATTRIBUTE(CLOCK_RATE) = 1000000,
        ATTRIBUTE(ASYNC_ENGINE_COUNT) = 2,
        ATTRIBUTE(PCI_BUS_ID) = dev + 1,
        ATTRIBUTE(GPU_OVERLAP) = 1,
        ATTRIBUTE(CONCURRENT_KERNELS) = 1,
        ATTRIBUTE(UNIFIED_ADDRESSING) = 1,
        ATTRIBUTE(CAN_MAP_HOST_MEMORY) = 1,
        ATTRIBUTE(HOST_REGISTER_SUPPORTED) = 1,
        ATTRIBUTE(CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM) = 1,
        ATTRIBUTE(MANAGED_MEMORY) = 1,
        ATTRIBUTE(CONCURRENT_MANAGED_ACCESS) = 1,
        ATTRIBUTE(PAGEABLE_MEMORY_ACCESS) = device->reaches_host,
    };
    if (attrib < 1 || attrib >= CU_DEVICE_ATTRIBUTE_MAX)
        return REFUSE(INVALID_VALUE, "there is no attribute %d", attrib);
    *pi = values[attrib];
    return CUDA_SUCCESS;
}
