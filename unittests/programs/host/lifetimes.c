/* Libraries that come and go, forks, and offloading while the process exits. */
// flags: -D_GNU_SOURCE
#include "check.h"

static int calls = 100;
#pragma omp declare target(calls)

static int count_call(void)
{
    int count = 0;
#pragma omp target map(from : count)
    count = omp_is_initial_device() ? -1 : ++calls;
    return count;
}

/* Runs after the compiler's code has unregistered the program. */
__attribute__((destructor)) static void offload_last(void)
{
    int before = count_call();
    CHECK(before > 100 && count_call() == before + 1);
}

#ifdef LIBRARY

/* Runs inside dlopen, which holds the loader's lock. */
__attribute__((constructor)) static void offload_first(void)
{
    CHECK_EQUAL(count_call(), 101);
}

int library_count_call(void)
{
    return count_call();
}

#else

#include <dirent.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static atomic_int stop, rounds;
static char block[1 << 16];
static int *pool;

static void *keep_offloading(void *unused)
{
    for (; !stop; rounds++) {
#pragma omp target map(tofrom : block)
        block[1] = 1;
    }
    return unused;
}

static int open_files(void)
{
    int count = 0;
    DIR *folder = opendir("/proc/self/fd");
    CHECK(folder);
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

static void *use_library(void)
{
    void *library = dlopen(getenv("TEST_LIBRARY"), RTLD_NOW);
    CHECK(library);
    CHECK_EQUAL(((int (*)(void))dlsym(library, "library_count_call"))(), 102);
    return library;
}

/* The child must see neither a held lock nor the other thread's mapping of `block`. */
static void fork_and_offload(int value)
{
    pid_t child = fork();
    if (child == 0) {
        alarm(20);
        block[0] = (char)value;
#pragma omp target map(tofrom : block)
        block[0]++;
        _exit(block[0] != value + 1 || is_present(block));
    }
    int status = -1;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void device_code_has_no_file(void)
{
    char line[4400];
    int images = 0;
    FILE *maps = fopen("/proc/self/maps", "r");
    CHECK(maps);
    while (fgets(line, sizeof line, maps))
        images += strstr(line, " r-xp ") && strstr(line, "/memfd:ferry-device-image");
    fclose(maps);
    CHECK_EQUAL(images, 1);
}

static void free_pool(void)
{
    int value = 0;
    CHECK(!omp_target_memcpy(&value, pool, sizeof value, 0, 0, omp_get_initial_device(), 0));
    CHECK_EQUAL(value, 0x07070707);
    omp_target_free(pool, 0);
}

int main(void)
{
    atexit(free_pool);
    pool = omp_target_memset(omp_target_alloc(4096, 0), 7, 4096, 0);
    CHECK_EQUAL(count_call(), 101);
    device_code_has_no_file();
    int files = open_files();

    pthread_t thread;
    pthread_create(&thread, NULL, keep_offloading, NULL);
    while (rounds == 0)
        usleep(100);
    for (int round = 0; round < 10; round++)
        CHECK_EQUAL(dlclose(use_library()), 0);
    for (int round = 0; round < 30; round++)
        fork_and_offload(round);
    stop = 1;
    pthread_join(thread, NULL);
    CHECK_EQUAL(open_files(), files);
    CHECK_EQUAL(count_call(), 102);

    use_library(); /* still open at exit, where its destructor offloads */
}

#endif
