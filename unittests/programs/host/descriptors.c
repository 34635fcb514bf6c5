/* The program's file descriptors are its own, and the runtime's are safe from it. */
// flags: -D_GNU_SOURCE
#include "check.h"
#include <fcntl.h>
#include <unistd.h>

enum { FEW = 16 };

static int incremented(int value)
{
#pragma omp target map(value)
    value += !omp_is_initial_device();
    return value;
}

int main(void)
{
    close(STDIN_FILENO);
    close(STDOUT_FILENO);
    CHECK_EQUAL(incremented(1), 2);
    CHECK(fcntl(STDIN_FILENO, F_GETFD) < 0 && fcntl(STDOUT_FILENO, F_GETFD) < 0);
    static const char zeros[1 << 16];
    for (int file = STDERR_FILENO + 1; file < FEW; file++)
        CHECK(pwrite(file, zeros, sizeof zeros, 0) < 0);
    CHECK_EQUAL(incremented(2), 3);

    /* As a daemon does. Unloading the image must not close what now has its number. */
    for (int file = STDERR_FILENO + 1; file < FEW; file++)
        CHECK_EQUAL(dup2(STDERR_FILENO, file), file);
    int tgt_pause_resource(int kind, int device);
    CHECK_EQUAL(tgt_pause_resource(omp_pause_hard, 0), 0);
    for (int file = STDERR_FILENO + 1; file < FEW; file++)
        CHECK(fcntl(file, F_GETFD) >= 0);
    CHECK_EQUAL(incremented(3), 4);
}
