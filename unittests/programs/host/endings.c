/* A failed construct ends the program with what it has written, whatever else is going on. */
#include "check.h"
#include <pthread.h>
#include <string.h>
#include <unistd.h>

static int absent;

static void fail(void)
{
#pragma omp target update to(present : absent)
}

static void *read_for_ever(void *stream)
{
    char line[8];
    return fgets(line, sizeof line, stream);
}

/* Stands for a library that keeps a buffer of its own, as Fortran's does. */
static void flush_library(void)
{
    dprintf(STDERR_FILENO, "library flushed\n");
}

static void offload_at_exit(void)
{
#pragma omp target
    absent++;
    dprintf(STDERR_FILENO, "offloaded\n");
}

static void hang(void)
{
    pause();
}

// run: reader
// status: 1
// stderr: ^buffered\nferry: error: [^\n]*not present[^\n]*\nlibrary flushed\n$
// run: offloads
// status: 1
// stderr: ^buffered\nferry: error: [^\n]*\nlibrary flushed\n$
// run: hangs
// status: 1
// stderr: ^buffered\nferry: error: [^\n]*\n$
// run: crashes
// status: 1
// stderr: ^buffered\nferry: error: [^\n]*\n$
int main(int argc, char **argv)
{
    const char *scenario = argv[argc - 1];
    atexit(flush_library);
    if (strcmp(scenario, "reader") == 0) {
        int ends[2];
        pthread_t reader;
        CHECK(!pipe(ends));
        FILE *input = fdopen(ends[0], "r");
        CHECK(input && !pthread_create(&reader, NULL, read_for_ever, input));
        for (; ftrylockfile(input) == 0; usleep(1000))
            funlockfile(input);
    } else {
        atexit(strcmp(scenario, "offloads") == 0 ? offload_at_exit
               : strcmp(scenario, "hangs") == 0  ? hang
                                                 : abort);
    }
    static char buffer[BUFSIZ];
    setvbuf(stderr, buffer, _IOFBF, sizeof buffer);
    fputs("buffered\n", stderr);
    fail();
}
