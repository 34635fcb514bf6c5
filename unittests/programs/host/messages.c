/* What the runtime says when a program is wrong or asks to be told, and what settings do. */
// flags: -g
#include "check.h"
#include <omptarget.h>
#include <string.h>

static int numbers[100];

// run: absent
// status: 1
// stderr: ^ferry: error: \S*messages.c:\d+: 'numbers\[2:3\]' \(0x\w+-0x\w+, 12 bytes\) has the
// stderr: not present on device 0; map it first[^\n]*\n$
static void absent(void)
{
#pragma omp target update to(present : numbers[2 : 3])
}

// run: LIBOMPTARGET_INFO=4 extends
// status: 1
// stderr: 1 mappings.*'numbers\[0:20\]' .*80 bytes. extends 'numbers\[0:10\]' .*40 bytes.
// stderr: already mapped on device 0 from \S*messages.c:\d+
static void extends(void)
{
#pragma omp target enter data map(to : numbers[0 : 10])
#pragma omp target map(numbers[0 : 20])
    numbers[0]++;
}

// run: exhausts
// status: 1
// stderr: messages.c:\d+: device 0 is out of memory for 'far\[0:length\]'.*smaller section
// run: negative
// status: 1
// stderr: far\[0:length\] at \w+ has a length of -4 bytes
static void map_length(long length)
{
    int *far = numbers;
#pragma omp target enter data map(alloc : far[0 : length])
}

// run: OMP_DEFAULT_DEVICE=9 where
// status: 1
// stderr: there is no device 9: the program has 4
// run: FERRY_HOST_DEVICES=0 where
// status: 1
// stderr: OMP_TARGET_OFFLOAD is mandatory, but there is no device.*FERRY_HOST_DEVICES is 0
// run: FERRY_HOST_DEVICES=0 OMP_TARGET_OFFLOAD=Default where
// stderr: ^0 devices, ran on 0\n$
// run: OMP_TARGET_OFFLOAD=DISABLED OMP_DEFAULT_DEVICE=2 where
// stderr: ^0 devices, ran on 0\n$
// run: 'FERRY_HOST_DEVICES= 64 ' OMP_DEFAULT_DEVICE=63 where
// stderr: ^64 devices, ran on 63\n$
// run: FERRY_HOST_DEVICES=many where
// status: 1
// stderr: FERRY_HOST_DEVICES is 'many'; give a whole number
// run: LIBOMPTARGET_INFO=-1 where
// stderr: target at \S*messages.c:\d+\n.*from\(device\), 4 bytes.*created device.*launch where, line
// stderr: copy device to the host, 4 bytes.*removed device
static void where(void)
{
    int device = -1;
#pragma omp target map(from : device)
    device = omp_get_device_num();
    fprintf(stderr, "%d devices, ran on %d\n", omp_get_num_devices(), device);
}

// run: OMP_TARGET_OFFLOAD=default invalid
// status: 1
// stderr: omp_invalid_device
static void invalid(void)
{
    omp_target_free(omp_target_alloc(1, omp_invalid_device), 0);
}

// run: dumps
// stderr: 1 mappings\n.*numbers, 400 bytes, .*references 2, holds 0, mapped at \S*messages.c
static void dumps(void)
{
#pragma omp target enter data map(to : numbers)
#pragma omp target data map(to : numbers)
    ompx_dump_mapping_tables();
}

static void exhausts(void)
{
    map_length(1L << 45);
}

static void negative(void)
{
    map_length(-1);
}

int main(int argc, char **argv)
{
#define SCENARIO(name)                         \
    if (argc > 1 && !strcmp(argv[1], #name)) { \
        name();                                \
        return 0;                              \
    }
    SCENARIO(absent)
    SCENARIO(extends)
    SCENARIO(exhausts)
    SCENARIO(negative)
    SCENARIO(where)
    SCENARIO(invalid)
    SCENARIO(dumps)
    return 2;
}
