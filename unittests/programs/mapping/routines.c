/* The device memory routines, strided updates, pauses and interop objects. */
// run:
// run: FERRY_TUNING=staging_slot_bytes=4K,ask_pinned_bytes=4K,streaming_copy_bytes=1M
// run: OMP_TARGET_OFFLOAD=default refusals
// stderr: omp_target_alloc failed: there is no device 99.*freed already.*do not fit
#include "check.h"
#include <omptarget.h>
#include <stdint.h>
#include <string.h>

enum { INITIAL_DEVICE = -1 };

static int is_cpu(int device)
{
    return strncmp(omp_get_uid_from_device(device), "CPU", 3) == 0;
}

static void copies_pass_through_every_device(size_t bytes)
{
    int host = omp_get_initial_device();
    unsigned char *in = malloc(bytes), *out = calloc(bytes, 1);
    for (size_t i = 0; i < bytes; i++)
        in[i] = (unsigned char)(i * 7 + i / 4096);
    char *first = omp_target_alloc(2 * bytes, 0), *second = omp_target_alloc(bytes + 3, 1);
    CHECK_EQUAL(omp_target_memcpy(first, in, bytes, 0, 0, 0, INITIAL_DEVICE), 0);
    CHECK_EQUAL(omp_target_memcpy(first, first, bytes, bytes, 0, 0, 0), 0);
    CHECK_EQUAL(omp_target_memcpy(second, first, bytes, 3, bytes, 1, 0), 0);
    CHECK(omp_target_memset(second + 3, in[0] = 0xab, 1, 1) == second + 3);
    CHECK_EQUAL(omp_target_memcpy(out, second, bytes, 0, 3, host, 1), 0);
    CHECK_EQUAL(memcmp(in, out, bytes), 0);
    omp_target_free(first, 0);
    omp_target_free(second, 1);
    free(in);
    free(out);
}

static void rectangles_have_any_rank(void)
{
    static int in[3][4][50][60], out[3][4][50][60];
    const size_t shape[] = {3, 4, 50, 60}, volume[] = {2, 3, 40, 50};
    const size_t corner[] = {1, 1, 5, 7}, origin[4] = {0};
    int host = omp_get_initial_device(), count = sizeof in / sizeof(int);
    for (int i = 0; i < count; i++)
        ((int *)in)[i] = i + 1;
    void *packed = omp_target_alloc(sizeof in, 0), *spread = omp_target_alloc(sizeof in, 1);
    CHECK(
        !omp_target_memcpy_rect(packed, in, 4, 4, volume, origin, corner, volume, shape, 0, host));
    CHECK(
        !omp_target_memcpy_rect(spread, packed, 4, 4, volume, origin, origin, shape, volume, 1, 0));
    CHECK(
        !omp_target_memcpy_rect(out, spread, 4, 4, volume, corner, origin, shape, shape, host, 1));
    for (int i = 0; i < count; i++) {
        int x = i % 60, y = i / 60 % 50, z = i / 3000 % 4, w = i / 12000;
        int inside = w >= 1 && z >= 1 && y >= 5 && y < 45 && x >= 7 && x < 57;
        CHECK_EQUAL(((int *)out)[i], inside ? i + 1 : 0);
    }
    CHECK(omp_target_memcpy_rect(NULL, NULL, 0, 0, NULL, NULL, NULL, NULL, NULL, 0, host) >= 4);
    omp_target_free(packed, 0);
    omp_target_free(spread, 1);
}

static void updates_move_exactly_their_elements(void)
{
    int grid[10][20] = {0}, line[24] = {0};
    struct {
        int before;
        int cells[24];
    } s = {0};
#pragma omp target data map(to : grid, line, s)
    {
#pragma omp target
        for (int i = 0; i < 200; i++)
            grid[i / 20][i % 20] = line[i % 24] = s.cells[i % 24] = 1;
#pragma omp target update from(grid[1 : 3][2 : 4 : 3])
#pragma omp target update from(line[2 : 4 : 3], s.cells[1 : 3 : 5])
    }
    for (int i = 0; i < 200; i++) {
        int y = i / 20, x = i % 20;
        CHECK_EQUAL(grid[y][x], y >= 1 && y <= 3 && x <= 11 && x % 3 == 2);
    }
#if __clang_major__ >= 22 /* earlier ones drop the stride of a section with one dimension */
    for (int i = 0; i < 24; i++)
        CHECK(line[i] == (i <= 11 && i % 3 == 2) && s.cells[i] == (i <= 11 && i % 5 == 1));
#endif
}

/* The compiler describes these differently, and small lengths make the description ambiguous. */
#define CHECK_VARIABLE_LENGTHS(type)                                                            \
    for (int shape = 0; shape < 4 * 5; shape++) {                                               \
        int rows = shape / 5, columns = shape % 5;                                              \
        type grid[6][10] = {0}, column[6][10] = {0};                                            \
        _Pragma("omp target enter data map(to : grid, column)") memset(grid, 1, sizeof grid);   \
        memset(column, 1, sizeof column);                                                       \
        _Pragma("omp target update from(grid[2 : rows][1 : columns])")                          \
            _Pragma("omp target update from(column[2 : rows][0 : 1])") _Pragma(                 \
                "omp target exit data map(delete : grid, column)") for (int i = 0; i < 60; i++) \
        {                                                                                       \
            int y = i / 10, x = i % 10, in_rows = y >= 2 && y < 2 + rows;                       \
            CHECK_EQUAL(grid[y][x] == 0, in_rows && x >= 1 && x <= columns);                    \
            CHECK_EQUAL(column[y][x] == 0, in_rows && x == 0);                                  \
        }                                                                                       \
    }

static void update_lengths_may_be_variables(void)
{
    CHECK_VARIABLE_LENGTHS(char)
    CHECK_VARIABLE_LENGTHS(short)
    CHECK_VARIABLE_LENGTHS(long)
}

static void updates_reach_every_present_part(void)
{
    int a[12] = {0};
#pragma omp target enter data map(to : a[1 : 3])
#pragma omp target enter data map(to : a[8 : 2])
    for (int i = 0; i < 12; i++)
        a[i] = 1;
#pragma omp target update from(a)
#pragma omp target exit data map(release : a)
    for (int i = 0; i < 12; i++)
        CHECK(a[i] == !((i >= 1 && i < 4) || i == 8 || i == 9) && !is_present(a + i));
}

static void associated_storage_is_present(void)
{
    int a[4] = {1, 2, 3, 4}, *block = omp_target_alloc(2 * sizeof a, 0), got = 0;
    CHECK_EQUAL(omp_target_associate_ptr(a, block, sizeof a, sizeof a, 0), 0);
    CHECK(omp_get_mapped_ptr(a + 1, 0) == block + 5);
#pragma omp target update to(a)
#pragma omp target exit data map(delete : a)
#pragma omp target is_device_ptr(block) map(from : got)
    got = block[7];
    CHECK(got == 4 && omp_target_disassociate_ptr(a, 0) == 0 && !is_present(a));
    omp_target_free(block, 0);
}

static void the_host_is_a_device_too(void)
{
    int x = 0, *p = omp_target_alloc(sizeof x, INITIAL_DEVICE);
    *p = 1;
    omp_target_free(p, INITIAL_DEVICE);
    CHECK(omp_target_is_present(&x, INITIAL_DEVICE) &&
          omp_get_mapped_ptr(&x, INITIAL_DEVICE) == &x);
    CHECK(omp_target_is_accessible(&x, 4, INITIAL_DEVICE));
    CHECK_EQUAL(omp_target_is_accessible(&x, 4, 0), is_cpu(0));
    for (int device = 0; device <= omp_get_num_devices(); device++) {
#pragma omp target device(device) map(from : x)
        x = omp_get_device_num();
        CHECK_EQUAL(x, device);
        CHECK_EQUAL(omp_get_device_from_uid(omp_get_uid_from_device(device)), device);
    }
}

static void impossible_allocations_are_null(void)
{
    const size_t sizes[] = {0, (size_t)1 << 46, SIZE_MAX / 2 + 1, SIZE_MAX - 4095, SIZE_MAX};
    for (int i = 0; i < 5; i++)
        CHECK(!omp_target_alloc(sizes[i], 0));
}

static void host_memory_can_be_pinned_or_shared(void)
{
    enum { COUNT = 20000 };
    static int locked[COUNT];
    int *pinned = omp_alloc(sizeof locked, llvm_omp_target_host_mem_alloc);
    int *shared = omp_alloc(sizeof(int), llvm_omp_target_shared_mem_alloc);
    CHECK(llvm_omp_target_lock_mem(locked, sizeof locked, 0));
    pinned[COUNT - 1] = 4;
    *shared = 3;
#pragma omp target map(to : pinned[0 : COUNT]) map(from : locked) is_device_ptr(shared)
    *shared = locked[COUNT - 1] = pinned[COUNT - 1] * *shared;
    CHECK(locked[COUNT - 1] == 12 && *shared == 12 && omp_target_is_accessible(shared, 4, 0));
    llvm_omp_target_unlock_mem(locked, 0);
    omp_free(pinned, llvm_omp_target_host_mem_alloc);
    omp_free(shared, llvm_omp_target_shared_mem_alloc);
}

static int launches = 10;
#pragma omp declare target(launches)

static int count_launch(void)
{
    int count = 0;
#pragma omp target map(from : count)
    count = ++launches;
    return count;
}

static void pauses_keep_or_drop_state(void)
{
    int x = 1;
#pragma omp target enter data map(to : x)
    CHECK_EQUAL(count_launch(), 11);
    CHECK_EQUAL(omp_pause_resource(omp_pause_soft, 0), 0);
    CHECK(is_present(&x) && count_launch() == 12);
    CHECK_EQUAL(omp_pause_resource(omp_pause_hard, 0), 0);
    CHECK(!is_present(&x) && count_launch() == 11);
}

static void interop_objects_name_their_device(void)
{
    omp_interop_t object = omp_interop_none;
    int code = 0;
#pragma omp interop init(targetsync : object) device(1)
    if (is_cpu(1)) {
        CHECK(object == omp_interop_none); /* it has no foreign runtime */
        CHECK(!omp_get_interop_int(object, omp_ipr_device_num, &code) && code == omp_irc_empty);
        return;
    }
    CHECK(omp_get_interop_int(object, omp_ipr_device_num, &code) == 1 && code == omp_irc_success);
    CHECK(omp_get_interop_ptr(object, omp_ipr_targetsync, &code));
    CHECK(omp_get_interop_str(object, omp_ipr_vendor_name, NULL));
    CHECK(!omp_get_interop_ptr(object, omp_ipr_fr_id, &code) && code == omp_irc_type_int);
#pragma omp interop use(object)
#pragma omp interop destroy(object)
    CHECK(object == omp_interop_none);
}

static void refusals(void)
{
    long a[4] = {1, 2, 3, 4}, b[4] = {0}, *block = omp_target_alloc(sizeof a, 0);
    int host = omp_get_initial_device();
    CHECK(!omp_target_alloc(64, 99) && !omp_get_mapped_ptr(a, 99) && !omp_target_is_present(a, 99));
    CHECK(omp_target_memcpy(b, a, sizeof a, 0, 0, 99, host) != 0 && b[0] == 0);
    omp_target_free(block, 0);
    omp_target_free(block, 0);

    block = omp_target_alloc(sizeof a, 0);
    const size_t wraps[] = {((size_t)1 << 61) + 2}, zero[2] = {0}, two[] = {2, 2}, one[] = {0, 1};
    CHECK(omp_target_memcpy_rect(block, a, 8, 1, wraps, zero, zero, wraps, wraps, 0, host) != 0);
    CHECK(omp_target_memcpy_rect(block, a, 8, 2, two, one, zero, two, two, 0, host) != 0);
    CHECK(omp_target_memcpy(block, a, 8, SIZE_MAX, 0, 0, host) != 0);
    CHECK(omp_target_disassociate_ptr(a, 0) != 0);
#pragma omp target data map(to : a)
    CHECK(omp_target_associate_ptr(a, block, sizeof a, 0, 0) != 0);
}

int main(int argc, char **argv)
{
    (void)argv;
    CHECK_DEVICE_HAS_OWN_MEMORY();
    if (argc > 1) {
        refusals();
        return 0;
    }
    copies_pass_through_every_device(5);
    copies_pass_through_every_device(((size_t)17 << 20) + 1);
    rectangles_have_any_rank();
    updates_move_exactly_their_elements();
    update_lengths_may_be_variables();
    updates_reach_every_present_part();
    associated_storage_is_present();
    the_host_is_a_device_too();
    impossible_allocations_are_null();
    host_memory_can_be_pinned_or_shared();
    interop_objects_name_their_device();
    pauses_keep_or_drop_state();
}
