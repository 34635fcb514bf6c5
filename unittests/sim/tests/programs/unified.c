/* On a GPU that shares host memory, a kernel follows host pointers that no clause maps. */
#include <omp.h>
#include <stdlib.h>

#pragma omp requires unified_shared_memory

struct node {
    int value;
    struct node *next;
};

/* Any host address is the device's too, for the memory routines as for kernels. */
static int routines_take_host_memory(int device)
{
    char from[64] = {0}, to[64] = {0};
    return omp_target_memset(from + 1, 7, 62, device) == from + 1 &&
           omp_target_memcpy(to, from, sizeof to, 0, 0, device, device) == 0 && to[0] == 0 &&
           to[1] == 7 && to[62] == 7 && to[63] == 0;
}

int main(void)
{
    struct node *last = calloc(1, sizeof *last), first = {1, last};
    if (!last)
        return 1;
#pragma omp target
    first.next->value = omp_is_initial_device() ? -1 : first.value + 1;
    int *allocated = omp_target_alloc(sizeof *allocated, omp_get_default_device());
#pragma omp target is_device_ptr(allocated)
    *allocated = last->value;
    int value = *allocated;
    omp_target_free(allocated, omp_get_default_device());
    free(last);
    return value != 2 || !routines_take_host_memory(omp_get_default_device());
}
