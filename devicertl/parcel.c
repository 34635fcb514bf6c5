/* Moves a region's few scalars between a parcel in host memory and their places in device memory,
 * which saves the host two copies. The kernel's own accesses, atomics included, never cross the
 * bus.
 *
 * The first team to begin unpacks, and the others wait for it. The last team to end packs. */
#include "team.h"

EXPORTED const uint32_t __ferry_opens_parcels = 1;

#define GLOBAL __attribute__((address_space(1)))
#define PLACE(type, word) ((GLOBAL volatile type *)((word).place & ~(uint64_t)PARCEL_TAG_MASK))

static void unpack(struct launch_environment *launch)
{
    /* All the loads come first, so that they cross the bus together. */
    GLOBAL volatile struct parcel *parcel = (GLOBAL struct parcel *)(uintptr_t)launch->parcel;
    struct parcel_word words[PARCEL_WORDS];
#pragma unroll
    for (int i = 0; i < PARCEL_WORDS; i++)
        words[i] = (struct parcel_word){parcel->words[i].place, parcel->words[i].value};
#pragma unroll
    for (int i = 0; i < PARCEL_WORDS; i++) {
        launch->places[i] = words[i].place;
        if ((words[i].place & PARCEL_UPLOAD) && (words[i].place & PARCEL_WIDE))
            *PLACE(uint64_t, words[i]) = words[i].value;
        else if (words[i].place & PARCEL_UPLOAD)
            *PLACE(uint32_t, words[i]) = (uint32_t)words[i].value;
    }
    gpu_fence_device();
    device_store(&launch->is_unpacked, 1);
    parcel->is_open = 1;
}

void parcel_begin_team(struct launch_environment *launch)
{
    if (device_add(&launch->teams_begun, 1) == 0)
        unpack(launch);
    while (!device_load(&launch->is_unpacked))
        gpu_pause();
    gpu_fence_device();
}

void parcel_end_team(struct launch_environment *launch)
{
    gpu_fence_device();
    if (device_add(&launch->teams_ended, 1) != gpu_block_count(0) - 1)
        return;
    gpu_fence_device();
    GLOBAL volatile struct parcel *parcel = (GLOBAL struct parcel *)(uintptr_t)launch->parcel;
#pragma nounroll
    for (int i = 0; i < PARCEL_WORDS && launch->places[i]; i++) {
        struct parcel_word word = {.place = launch->places[i]};
        parcel->words[i].value =
            word.place & PARCEL_WIDE ? *PLACE(uint64_t, word) : *PLACE(uint32_t, word);
    }
    device_store(&launch->teams_begun, 0);
    device_store(&launch->teams_ended, 0);
    device_store(&launch->is_unpacked, 0);
}
