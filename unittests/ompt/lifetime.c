/* Images coming and going, what is left at exit, and runs that only need some offloading. */
#include "tool.h"

#include <dlfcn.h>
#include <elf.h>

static int left_behind;
static uint64_t last_module;

static void on_load(int device, const char *file, int64_t offset, void *address_in_file,
                    size_t bytes, void *host_address, void *device_address, uint64_t module)
{
    CHECK(module > last_module);
    last_module = module;
    char *from_file = malloc(bytes);
    FILE *stream = fopen(file, "rb");
    CHECK(from_file && stream && fseek(stream, offset, SEEK_SET) == 0);
    CHECK_EQUAL(fread(from_file, 1, bytes, stream), bytes);
    CHECK_EQUAL(memcmp(from_file, host_address, bytes), 0);
    CHECK_EQUAL(memcmp(device_address, ELFMAG, SELFMAG), 0);
    fclose(stream);
    free(from_file);
    Dl_info place;
    CHECK(dladdr(host_address, &place));
    CHECK((char *)place.dli_fbase + (uintptr_t)address_in_file == host_address);
    say("load %s on %d as %d", basename(file), device, (int)module);
}

static void on_unload(int device, uint64_t module)
{
    say("unload %d from %d", (int)module, device);
}

static void say_mapping(const struct ferry_ompt_mapping *mapping, void *unused)
{
    (void)unused;
    CHECK(mapping->host_address == &left_behind && mapping->device_address);
    say("left %s, %zu bytes, %u references, from %s", mapping->name ? mapping->name : "unknown",
        mapping->bytes, mapping->references, mapping->place ? mapping->place->function : "unknown");
}

static void say_mappings(int device)
{
    say("device %d", device);
    CHECK(ON_DEVICE(ferry_ompt_visit_mappings)(device, say_mapping, NULL));
}

static void expect_the_end(void)
{
    EXPECT("unload 4 from 0\ndevice 0\nunload 2 from 1\ndevice 1\n"
           "left left_behind, 4 bytes, 1 references, from test_libraries\n");
}

static void run_region(int device)
{
    int x = 0;
#pragma omp target map(x) device(device)
    x++;
    CHECK_EQUAL(x, 1);
}

void test_libraries(void)
{
    SET_CALLBACK(ompt_callback_device_load, on_load);
    SET_CALLBACK(ompt_callback_device_unload, on_unload);
    run_region(0);
    run_region(0);
    run_region(1);
    EXPECT("load cpu-program on 0 as 1\nload cpu-program on 1 as 2\n");

    void *library = dlopen(getenv("TEST_LIBRARY"), RTLD_NOW);
    CHECK(library);
    ((void (*)(int *))dlsym(library, "map_and_run"))(&left_behind);
    say_mappings(0);
    dlclose(library);
    say_mappings(0);
    EXPECT("load library.so on 0 as 3\n"
           "device 0\nleft left_behind[0:1], 4 bytes, 1 references, from map_and_run\n"
           "unload 3 from 0\n"
           "device 0\nleft unknown, 4 bytes, 1 references, from unknown\n");

    CHECK_EQUAL(omp_pause_resource(omp_pause_hard, 0), 0);
    run_region(0);
    EXPECT("unload 1 from 0\nload cpu-program on 0 as 4\n");
    CHECK(!ON_DEVICE(ferry_ompt_visit_mappings)(4, say_mapping, NULL));

#pragma omp target enter data map(to : left_behind) device(1)
    tool.on_device_finalize = say_mappings;
    tool.on_finalize = expect_the_end;
}

void test_one_region(void)
{
    run_region(0);
    CHECK(tool.devices[0].handle && !tool.devices[1].handle);
}

void test_silent(void)
{
    run_region(0);
    CHECK(!tool.devices[0].handle);
    if (!tool.host_lookup)
        fputs("no tool\n", stderr);
}
