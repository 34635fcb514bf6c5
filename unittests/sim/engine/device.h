/* A simulated GPU. It is small, so that grids sized from occupancy are quick to run. */
#ifndef SIM_DEVICE_H
#define SIM_DEVICE_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum {
    SIM_MAX_DEVICES = 8, /* of each vendor */
    SIM_COMPUTE_UNITS = 4,
    SIM_THREADS_PER_UNIT = 2048,
    SIM_MAX_BLOCK_THREADS = 1024,
};

struct sim_device {
    char architecture[32];
    uint32_t ordinal;
    uint32_t bit;      /* stands for this device in the access masks of memory regions */
    uint32_t peers;    /* the bits of other devices whose memory its kernels may use */
    bool reaches_host; /* kernels may use any host address */
    uint64_t memory_bytes;
    uint64_t memory_used;
    uint64_t heap_bytes; /* behind the driver's malloc for kernels */
    uint64_t heap_used;
    FILE *printed; /* what kernels have printed and the driver has not yet passed on */
    char *printed_text;
    size_t printed_bytes;
};

/* Fills `devices` from a setting that lists architectures, and returns how many there are. */
uint32_t sim_devices_discover(const char *setting, const char *fallback,
                              struct sim_device devices[SIM_MAX_DEVICES]);
bool sim_devices_are_peers(void);

FILE *sim_device_output(struct sim_device *device);
void sim_device_flush_output(struct sim_device *device);

#endif
