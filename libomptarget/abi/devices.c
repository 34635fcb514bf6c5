/* The routines that count, identify and pause devices. */
#include "abi/selection.h"
#include "launch/lane.h"
#include "mapping/permanent.h"
#include "observe/log.h"
#include "support/diagnostics.h"
#include <stdio.h>
#include <string.h>

/* What libomp passes for omp_pause_resource_all. */
enum { DEVICE_NUMBER_ALL = -11 };

static const char host_uid[] = "HOST";

int __tgt_get_num_devices(void)
{
    return offered_device_count();
}

/* libomp defines these three too, and its definitions usually win. */
int omp_get_num_devices(void)
{
    return offered_device_count();
}

int omp_get_initial_device(void)
{
    return offered_device_count();
}

int omp_get_device_num(void)
{
    return offered_device_count();
}

const char *omp_get_uid_from_device(int DeviceNum)
{
    struct device *device;
    if (DeviceNum == DEVICE_NUMBER_INVALID || select_for_routine(DeviceNum, &device) != FERRY_OK)
        return NULL;
    return device ? device->info->uid : host_uid;
}

int omp_get_device_from_uid(const char *uid)
{
    int count = offered_device_count();
    for (int i = 0; uid && i < count; i++)
        if (strcmp(uid, registry.devices[i]->info->uid) == 0)
            return i;
    return uid && strcmp(uid, host_uid) == 0 ? count : DEVICE_NUMBER_INVALID;
}

int __tgt_print_device_info(int64_t number)
{
    if (number < 0 || number >= offered_device_count())
        return false;
    const struct ferry_device_info *info = registry.devices[number]->info;
    printf("device %d: %s, %s, %zu MiB, uid %s\n", (int)number, info->name, info->architecture,
           (size_t)info->memory_bytes / MIB, info->uid);
    return true;
}

void ompx_dump_mapping_tables(void)
{
    for (int i = 0, count = offered_device_count(); i < count; i++)
        if (device_handle(registry.devices[i]))
            log_table(registry.devices[i]);
}

void __tgt_init_all_rtls(void)
{
    for (int i = 0, count = offered_device_count(); i < count; i++) {
        struct lane *lane;
        if (lane_acquire(registry.devices[i], &lane) != FERRY_OK)
            die("%s", failure());
        lane_release(lane);
    }
}

/* A soft pause gives back cached memory. A hard one also drops mappings and images, so variables
 * start afresh. Memory from omp_target_alloc stays the program's. */
static enum ferry_status pause_device(struct device *device, int kind)
{
    if (!device_handle(device))
        return FERRY_OK;
    struct lane *lane;
    TRY(lane_acquire(device, &lane));
    lane_release(lane);
    if (kind == omp_pause_hard) {
        TRY(mappings_clear(device));
        modules_reset(device);
    }
    lanes_trim(device);
    device_trim(device);
    return FERRY_OK;
}

int tgt_pause_resource(int kind, int number)
{
    int count = offered_device_count();
    enum ferry_status status = FERRY_OK;
    if (kind != omp_pause_soft && kind != omp_pause_hard)
        return 1;
    if (number != DEVICE_NUMBER_ALL && (number < 0 || number >= count))
        return 1;
    for (int i = 0; i < count && status == FERRY_OK; i++)
        if (number == i || number == DEVICE_NUMBER_ALL)
            status = pause_device(registry.devices[i], kind);
    if (status != FERRY_OK)
        report_in_routine("omp_pause_resource");
    return status != FERRY_OK;
}
