/* A little of everything that depends on how an image is built or loaded. With -DLIBRARY it is a
 * shared library, which the program opens if it is given the path. */
#include <dlfcn.h>
#include <omp.h>

#include <cstdio>

namespace
{
#pragma omp declare target
volatile int seed = 20;

struct Constructed {
    Constructed() noexcept : value(seed + 1) {}
    int value;
} constructed;

int twice(int value)
{
    return 2 * value;
}
#pragma omp end declare target

int check(const char *what, int device, long got, long expected)
{
    if (got != expected)
        std::fprintf(stderr, "%s on device %d: %ld, not %ld\n", what, device, got, expected);
    return got != expected;
}

int tour(int device)
{
    long sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum) device(device)
    for (int i = 0; i < 3000; i++)
        sum += i;

    int on_host = 1, answer = 0, threads = 0, members = 0;
#pragma omp target map(on_host, answer, threads, members) device(device)
    {
        on_host = omp_is_initial_device();
        int (*volatile function)(int) = twice;
        answer = function(constructed.value++);
#pragma omp parallel num_threads(64) reduction(+ : members)
        {
            members++;
#pragma omp single
            threads = omp_get_num_threads();
        }
    }
    return check("reduction", device, sum, 4498500) + check("on host", device, on_host, 0) +
           check("constructor", device, answer, 42) + check("team", device, members, threads) +
           check("more than one thread", device, threads > 1, 1);
}

int tour_all(int devices)
{
    int failures = 0;
    for (int device = 0; device < devices; device++)
        failures += tour(device);
    return failures;
}
} // namespace

#ifdef LIBRARY
extern "C" int library_tour(int devices)
{
    return tour_all(devices);
}
#else
#ifndef DEVICES
#define DEVICES 2
#endif

int main(int argc, char **argv)
{
    int failures = check("devices", 0, omp_get_num_devices(), DEVICES) + tour_all(DEVICES);
    /* Each load must start from fresh device variables. */
    for (int load = 0; argc > 1 && load < 2; load++) {
        void *library = dlopen(argv[1], RTLD_NOW);
        void *function = library ? dlsym(library, "library_tour") : nullptr;
        if (!function)
            return std::fprintf(stderr, "%s\n", dlerror());
        failures += reinterpret_cast<int (*)(int)>(function)(DEVICES);
        dlclose(library);
    }
    return failures != 0;
}
#endif
