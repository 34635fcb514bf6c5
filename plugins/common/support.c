#include "common/support.h"

#include <time.h>

const struct ferry_services *_Atomic plugin_services;

uint64_t default_heap_bytes(uint64_t memory_bytes)
{
    const uint64_t most = 256 << 20, share = memory_bytes / 64;
    return share < most ? share : most;
}

uint64_t monotonic_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}
