/* Prints the device that ran a region (-1 for the host), the offload library, and the arguments. */
#include <omp.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv)
{
    int on_host = 1;
#pragma omp target map(from : on_host)
    on_host = omp_is_initial_device();
    printf("%d\n", on_host ? -1 : omp_get_default_device());

    FILE *maps = fopen("/proc/self/maps", "r");
    if (!maps)
        return 1;
    char line[4096];
    while (fgets(line, sizeof line, maps))
        if (strstr(line, "/libomptarget.so")) {
            fputs(strchr(line, '/'), stdout);
            break;
        }
    fclose(maps);

    for (int i = 1; i < argc; i++)
        puts(argv[i]);
    return 0;
}
