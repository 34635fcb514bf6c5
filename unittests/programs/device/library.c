/* The C library in kernels: printf, assert, libm and strings; and the device's own facts. */
#undef NDEBUG
#include "device.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LINES = 150 };

#define FORMAT "%d|%-6s|%+8.3f|%llx|%c|%.2s|%hd|%zu|%e|100%%\n"
#define VALUES -7, "ab", 3.14159, 0x123456789abcULL, 'x', "cut", (short)-2, (size_t)1 << 40, 1e-9

static FILE *divert(int descriptor)
{
    FILE *file = tmpfile();
    if (!file || dup2(fileno(file), descriptor) < 0)
        abort();
    return file;
}

static const char *contents(FILE *file)
{
    static char text[1 << 14];
    ssize_t length = pread(fileno(file), text, sizeof text - 1, 0);
    text[length > 0 ? length : 0] = 0;
    return text;
}

static void check_printf(void)
{
    FILE *output = divert(STDOUT_FILENO);
#pragma omp target
    {
        printf(FORMAT, VALUES);
        puts("done");
    }
#pragma omp target teams distribute parallel for
    for (int i = 0; i < LINES; i++)
        printf("<%d %s>\n", i, i % 2 ? "odd" : "an even number");
    (void)fflush(stdout);

    const char *text = contents(output);
    char expected[200];
    (void)snprintf(expected, sizeof expected, FORMAT "done\n", VALUES);
    EXPECT_ON_HOST(strncmp(text, expected, strlen(expected)) == 0);
    for (int i = 0; i < LINES; i++) {
        (void)snprintf(expected, sizeof expected, "<%d %s>\n", i, i % 2 ? "odd" : "an even number");
        EXPECT_ON_HOST(strstr(text, expected));
    }
    (void)fclose(output);
}

static void fail_an_assertion(int three)
{
#pragma omp target parallel num_threads(40)
    assert(three + omp_get_thread_num() == 2);
}

/* Before this process has opened a device, so that its child can. */
static void check_assert(void)
{
    int real_errors = dup(STDERR_FILENO);
    FILE *errors = divert(STDERR_FILENO);
    pid_t child = fork();
    if (child == 0) {
        fail_an_assertion(3);
        _exit(0);
    }
    int status = 0;
    waitpid(child, &status, 0);
    if (real_errors < 0 || dup2(real_errors, STDERR_FILENO) < 0)
        abort();
    EXPECT_ON_HOST(status != 0);
    EXPECT_ON_HOST(strstr(contents(errors), "three + omp_get_thread_num() == 2"));
    EXPECT_ON_HOST(strstr(contents(errors), "library.c"));
    (void)fclose(errors);
}

static void check_functions(double half, const char *word)
{
#pragma omp target map(to : word[ : 6])
    {
        EXPECT(sqrt(half * 8) == 2 && fabs(-half) == half && floor(half) == 0);
#ifndef __AMDGPU__ /* there the rest come from ROCm, which may not be installed */
        EXPECT(fabs(sin(half) * sin(half) + cos(half) * cos(half) - 1) < 1e-14);
        EXPECT(fabs(log(exp(half)) - half) < 1e-14 && powf(4, (float)half) == 2);
#endif
        EXPECT(strlen(word) == 5 && strcmp(word, "ferry") == 0 && strcmp(word, "fer") > 0);
        EXPECT(memcmp(word, "fez", 3) < 0);
    }
}

static void check_facts(void)
{
    int devices = omp_get_num_devices();
    for (int device = 0; device < devices; device++) {
        int number = -1;
#pragma omp target device(device) map(number)
        number = omp_get_device_num();
        EXPECT_ON_HOST(number == device);
    }
#pragma omp target
    {
        EXPECT(omp_get_num_devices() == devices && omp_get_initial_device() == devices);
        EXPECT(omp_get_num_procs() > 0 && omp_get_wtick() > 0 && omp_get_wtick() <= 1e-3);
        double start = omp_get_wtime();
        EXPECT(omp_get_wtime() >= start && omp_get_wtime() < start + 10);
    }
}

int main(int count, char **arguments)
{
    (void)arguments;
    check_assert();
    check_printf();
    check_functions(count / 2.0, "ferry");
    check_facts();
    return device_verdict();
}
