/* Does what its arguments say, in order. A number runs that many regions. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void run_regions(long count)
{
    double data[512] = {0};
    for (long i = 0; i < count; i++) {
#pragma omp target teams num_teams(1) thread_limit(3) map(tofrom : data)
        data[0]++;
    }
}

static void run_plain_regions(long count)
{
    double data[64] = {0};
    for (long i = 0; i < count; i++) {
#pragma omp target map(tofrom : data)
        data[0]++;
    }
}

static void print_peak_memory(const char *whose, int pid)
{
    char line[128];
    snprintf(line, sizeof line, "/proc/%d/status", pid);
    FILE *status = fopen(line, "r");
    if (!status)
        exit(1);
    while (fgets(line, sizeof line, status))
        if (strncmp(line, "VmHWM:", 6) == 0)
            printf("%s %ld\n", whose, strtol(line + 6, NULL, 10));
    fclose(status);
}

static int upper_halves_are_in_use(void)
{
    unsigned components, high;
    __asm__ volatile("xgetbv" : "=a"(components), "=d"(high) : "c"(1));
    return (components & 4) != 0;
}

static void exit_with_signal_number(int number)
{
    _exit(number);
}

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (int i = 1; i < argc; i++) {
        const char *word = argv[i];
        if (strcmp(word, "plain") == 0) {
            run_plain_regions(strtol(argv[++i], NULL, 10));
        } else if (strcmp(word, "registers") == 0) {
            run_plain_regions(2);
            printf("%d\n", upper_halves_are_in_use());
        } else if (strcmp(word, "threads") == 0) {
#pragma omp parallel num_threads(4)
            run_plain_regions(100);
        } else if (strcmp(word, "fork") == 0) {
            if (fork() == 0) {
                run_plain_regions(7);
                exit(0);
            }
            wait(NULL);
        } else if (strcmp(word, "exec") == 0) {
            execv(argv[0], argv + i);
        } else if (strcmp(word, "crash") == 0) {
            signal(SIGSEGV, SIG_DFL); /* a sanitizer would catch it */
            raise(SIGSEGV);
        } else if (strcmp(word, "catch") == 0) {
            signal(SIGUSR1, exit_with_signal_number);
        } else if (strcmp(word, "read") == 0) {
            printf("ready %d\n", getpid());
            getchar();
        } else if (strcmp(word, "children") == 0) {
            printf("wait gives %d\n", wait(NULL));
        } else if (strcmp(word, "close") == 0) {
            closefrom(3);
        } else if (strcmp(word, "memory") == 0) {
            print_peak_memory("program", getpid());
            print_peak_memory("profiler", getppid());
        } else {
            run_regions(strtol(word, NULL, 10));
        }
    }
    return 0;
}
