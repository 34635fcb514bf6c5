/* requires unified_shared_memory */
#include "check.h"

#pragma omp requires unified_shared_memory

static int global = 1;
#pragma omp declare target(global)

int main(void)
{
    int data[8] = {0}, *p = data;
    struct {
        int *values;
    } bag = {data};
    CHECK(omp_get_num_devices() > 1);
    for (int device = 0; device < omp_get_num_devices(); device++) {
        global = device;
#pragma omp target device(device)
        p[0] += omp_is_initial_device() ? 100 : ++global;
        CHECK_EQUAL(global, device + 1);
        CHECK(omp_target_is_accessible(data, sizeof data, device));
        CHECK(omp_get_mapped_ptr(data, device) == data);
    }
    CHECK_EQUAL(data[0], 1 + 2 + 3 + 4);

#pragma omp target data map(tofrom : bag)
#pragma omp target map(close, tofrom : bag.values[0 : 8])
    bag.values[3] = 30;
#pragma omp target data map(tofrom : data)
#pragma omp target map(close, alloc : data)
    data[4] = 40;
    CHECK(bag.values == data && data[3] == 30 && data[4] == 40);
}
