#include "device.h"
#include "driver.h"

#include <stdlib.h>
#include <string.h>

uint32_t sim_devices_discover(const char *setting, const char *fallback,
                              struct sim_device devices[SIM_MAX_DEVICES])
{
    static uint32_t next_bit = 1;
    const char *list = getenv(setting);
    uint32_t count = 0;
    for (char *rest = strdupa(list ? list : fallback); rest && *rest; count++) {
        if (count == SIM_MAX_DEVICES)
            sim_violation("%s lists more than %d devices", setting, SIM_MAX_DEVICES);
        struct sim_device *device = &devices[count];
        *device = (struct sim_device){
            .ordinal = count,
            .bit = next_bit,
            .reaches_host = sim_setting("FERRY_SIM_UNIFIED", 0),
            .memory_bytes = sim_setting("FERRY_SIM_MEMORY", UINT64_C(8) << 30),
        };
        snprintf(device->architecture, sizeof device->architecture, "%s", strsep(&rest, ","));
        next_bit <<= 1;
    }
    return count;
}

bool sim_devices_are_peers(void)
{
    return sim_setting("FERRY_SIM_PEERS", 1);
}

FILE *sim_device_output(struct sim_device *device)
{
    if (!device->printed)
        device->printed = open_memstream(&device->printed_text, &device->printed_bytes);
    return device->printed;
}

void sim_device_flush_output(struct sim_device *device)
{
    if (!device->printed)
        return;
    fclose(device->printed);
    device->printed = NULL;
    fwrite(device->printed_text, 1, device->printed_bytes, stdout);
    fflush(stdout);
    free(device->printed_text);
}
