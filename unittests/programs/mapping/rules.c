/* Reference counts, sections, members, pointers and alignment. */
// run:
// run: LIBOMPTARGET_MEMORY_MANAGER_THRESHOLD=0 FERRY_TUNING=staging_slot_bytes=4K
#include "check.h"
#include <stdint.h>

static void counts_change_once_per_construct(void)
{
    int a[8] = {1};
#pragma omp target enter data map(to : a) map(alloc : a)
#pragma omp target enter data map(to : a[2 : 2])
#pragma omp target
    a[0] += 10;
#pragma omp target exit data map(from : a) map(release : a)
    CHECK(a[0] == 1 && is_present(a));
#pragma omp target exit data map(from : a)
    CHECK(a[0] == 11 && !is_present(a));
}

static void always_and_delete(void)
{
    int x = 1;
#pragma omp target enter data map(to : x)
#pragma omp target enter data map(to : x)
    x = 2;
#pragma omp target map(always, tofrom : x)
    x *= 10;
    CHECK_EQUAL(x, 20);
    x = 3;
#pragma omp target exit data map(delete : x)
    CHECK(x == 3 && !is_present(&x));
}

static void hold_outlasts_delete(void)
{
    int x = 1;
#pragma omp target data map(ompx_hold, tofrom : x)
    {
#pragma omp target exit data map(delete : x)
#pragma omp target exit data map(release : x)
#pragma omp target map(present, alloc : x)
        x = 5;
    }
    CHECK(x == 5 && !is_present(&x));
}

static void overlapping_sections_share_storage(void)
{
    int a[12] = {0}, *low = a, *high = a + 4;
#pragma omp target map(tofrom : low[0 : 6]) map(tofrom : high[0 : 8])
    {
        low[5] = 7;
        high[7] = high[1] + 1;
    }
    CHECK(a[5] == 7 && a[11] == 8 && !is_present(a + 5));
}

static void implicit_map_takes_the_present_part(void)
{
    int a[16] = {0};
#pragma omp target data map(tofrom : a[4 : 4])
#pragma omp target
    a[5] = 9;
    CHECK_EQUAL(a[5], 9);
}

static void pointers_match_extended_ranges(void)
{
    int data[64] = {0}, *p = data, *q = data + 8, *inner = data + 20, *end = data + 48, got = 0;
    data[40] = 5;
#pragma omp target enter data map(to : p[40 : 8])
#pragma omp target enter data map(to : q[0 : 4])
    data[40] = -1;
    /* The second round is answered from what the thread remembers. */
    for (int round = 0; round < 2; round++) {
#pragma omp target map(from : got)
        got = p[40] + inner[20] + end[-8];
        CHECK_EQUAL(got, 15);
    }
#pragma omp target exit data map(delete : p[40 : 8], q[0 : 4])
}

static uintptr_t on_device(const int *p)
{
    uintptr_t value = 0;
#pragma omp target map(from : value)
    value = (uintptr_t)p;
    return value;
}

static long distance_on_device(const int *begin, const int *end)
{
    long distance = -1;
#pragma omp target map(from : distance)
    distance = end - begin;
    return distance;
}

static int declared[5];
#pragma omp declare target(declared)

static void every_mapping_has_an_end_pointer(void)
{
    int device = omp_get_default_device();
    static int data[8];
    for (int n = 1; n < 5; n++) {
        int *begin = data, *end = data + n;
        long distance = -1;
#pragma omp target map(to : data[0 : n]) map(from : distance)
        distance = end - begin;
        CHECK_EQUAL(distance, n);
#pragma omp target data map(to : begin[0 : n])
        for (int round = 0; round < 2; round++)
            CHECK_EQUAL(distance_on_device(begin, end), n);
    }
    CHECK_EQUAL(distance_on_device(declared, declared + 5), 5);
    void *block = omp_target_alloc(sizeof(int), device);
    omp_target_associate_ptr(data, block, sizeof(int), 0, device);
    CHECK_EQUAL(distance_on_device(data, data + 1), 1);
    omp_target_disassociate_ptr(data, device);
    omp_target_free(block, device);
}

static void a_pointer_between_two_new_mappings_serves_both(void)
{
    static _Alignas(256) int data[4096];
    for (int n = 1; n < 4000; n *= 7) {
        int *low = data + 4032 - n, *high = data + 4032, *between = high;
        long seen = 0;
        *high = n;
#pragma omp target map(to : high[0 : 2]) map(from : seen) map(to : low[0 : n])
        seen = between - low + *between + (long)((uintptr_t)high % 256);
        CHECK_EQUAL(seen, 2 * n);
    }
}

void *llvm_omp_target_alloc_shared(size_t bytes, int device);
void llvm_omp_target_free_shared(void *address, int device);

static void blocks_from_the_runtime_are_not_taken_for_ends(void)
{
    int device = omp_get_default_device();
    for (int n = 4; n < 1 << 20; n *= 16) {
        int *a = llvm_omp_target_alloc_shared(n * sizeof *a, device);
        int *b = llvm_omp_target_alloc_shared(n * sizeof *b, device);
#pragma omp target data map(alloc : a[0 : n])
        CHECK(on_device(b) == (uintptr_t)b && distance_on_device(a, a + n) == n);
        /* The range from this section's base to its end takes in the whole heap. */
        int local = 0;
        int *far = (int *)sizeof(int);
        size_t offset = (uintptr_t)&local / sizeof(int) - 1;
#pragma omp target data map(alloc : far[offset : 1])
        CHECK(on_device(b) == (uintptr_t)b && on_device(far) != (uintptr_t)far);
        llvm_omp_target_free_shared(a, device);
        llvm_omp_target_free_shared(b, device);
    }
}

static void remembered_lookups_follow_the_table(void)
{
    static int a[300], other[300];
    for (int round = 0; round < 3; round++) {
        CHECK(on_device(a) == (uintptr_t)a);
#pragma omp target enter data map(to : other)
#pragma omp target enter data map(to : a)
        for (int repeat = 0; repeat < 3; repeat++) {
            a[0] = -1;
#pragma omp target
            a[1]++;
        }
        CHECK(on_device(a) == (uintptr_t)omp_get_mapped_ptr(a, omp_get_default_device()));
#pragma omp target exit data map(from : a) map(delete : other)
        CHECK_EQUAL(a[1], 3 * (round + 1));
    }
}

static void empty_sections_leave_neighbours_alone(int none)
{
    int a[4] = {0}, *empty = a;
#pragma omp target enter data map(to : empty[0 : none])
#pragma omp target enter data map(to : a)
#pragma omp target
    a[0] = 6;
#pragma omp target exit data map(from : empty[0 : none])
#pragma omp target enter data map(to : empty[0 : none])
#pragma omp target exit data map(from : a)
    CHECK(a[0] == 6 && !is_present(a));

#pragma omp target enter data map(to : a)
#pragma omp target exit data map(release : empty[0 : 0])
    CHECK(!is_present(a));
}

struct vector {
    int scale;
    int *values;
    int step;
};

static void copies_leave_attached_pointers_alone(void)
{
    int data[4] = {1, 2, 3, 4}, got = 0;
    struct vector s = {1, data, 0}, *p = &s;
#pragma omp target enter data map(to : s)
#pragma omp target enter data map(to : s.values[0 : 4])
    data[2] = -100;
    s.scale = 7;
#pragma omp target enter data map(always, to : s)
    s.scale = 8;
#pragma omp target update to(s)
#pragma omp target map(from : got)
    p->step = got = p->scale * p->values[2];
    CHECK_EQUAL(got, 24);
#pragma omp target update from(s)
    CHECK(s.values == data && s.step == 24);

#pragma omp target exit data map(delete : s.values[0 : 4])
    s.values = NULL;
#pragma omp target update from(s.step)
#pragma omp target exit data map(always, from : s)
    CHECK(s.values == NULL);
#pragma omp target exit data map(delete : s)
}

static void members_are_mapped_alone(void)
{
    struct {
        char before[5000];
        double x;
        int untouched;
        double y;
    } s = {.x = 2, .untouched = 1};
#pragma omp target map(to : s.x) map(from : s.y)
    s.y = s.x * 4;
    CHECK(s.y == 8 && s.untouched == 1);
}

static void copies_keep_their_alignment(void)
{
    static struct line {
        _Alignas(256) float lane[4];
        float later;
    } lines[8];
    for (int i = 0; i < 8; i++) {
        struct line *p = &lines[i], *partial = &lines[(i + 1) % 8], own = {0};
        uintptr_t offsets = 1;
        char odd = 0;
#pragma omp target map(to : odd, p[0 : 1], partial->later) map(from : offsets) firstprivate(own)
        {
            volatile uintptr_t all = (uintptr_t)p | (uintptr_t)partial;
            offsets = all % _Alignof(struct line) + odd + (int)own.later;
        }
        CHECK_EQUAL(offsets, 0);
    }
}

static void firstprivate_arrays_are_private(void)
{
#ifdef TEST_ON_AMD
    enum { COUNT = 15000 }; /* a thread there has under 128 KiB of stack */
#else
    enum { COUNT = 50000 };
#endif
    static double large[COUNT];
    double small[3] = {1, 2, 3}, got = 0;
    large[COUNT - 1] = 10;
    for (int round = 0; round < 2; round++) {
#pragma omp target firstprivate(small) map(from : got)
        got = small[2]++;
        CHECK(got == 3 && small[2] == 3);
    }
#pragma omp target firstprivate(large) map(from : got)
    got = large[COUNT - 1];
    CHECK_EQUAL(got, 10);
}

static void device_addresses_are_returned(void)
{
    int a[8] = {0}, *p = a, absent = 0, *q = &absent;
#pragma omp target data map(tofrom : p[4 : 4])
#pragma omp target data use_device_ptr(p)
    {
        CHECK(p + 4 == omp_get_mapped_ptr(a + 4, omp_get_default_device()));
#pragma omp target is_device_ptr(p)
        p[4] = 3;
    }
#pragma omp target data use_device_ptr(q)
    CHECK(q == &absent);
#pragma omp target data map(tofrom : a) use_device_addr(a)
#pragma omp target has_device_addr(a)
    a[0] = a[4] + 1;
    CHECK_EQUAL(a[0], 4);
}

int entered = 5, linked[4] = {1, 2, 3, 4}, *attached;
#pragma omp declare target(entered, attached)
#pragma omp declare target link(linked)

static int read_globals(void)
{
    return entered + linked[3] + attached[1];
}
#pragma omp declare target(read_globals)

static void globals_have_a_copy_on_each_device(void)
{
    int data[2] = {0, 100}, got = 0;
    attached = data;
    entered = 6;
#pragma omp target update to(entered) device(1)
    for (int device = 0; device < 2; device++) {
#pragma omp target enter data map(to : attached[0 : 2]) device(device)
#pragma omp target map(to : linked) map(from : got) device(device)
        got = read_globals();
#pragma omp target exit data map(delete : attached[0 : 2], entered) device(device)
        CHECK_EQUAL(got, 109 + device);
        CHECK(omp_target_is_present(&entered, device) && !omp_target_is_present(linked, device));
    }
    attached = NULL;
}

static void kernels_take_any_number_of_arguments(int n)
{
    int a = n, b = n, c = n, d = n, e = n, f = n, g = n, h = n, i = n, j = n, sum = 0;
    double k = n, l = n, m = n, o = n, p = n, q = n, r = n, s = 0.5;
#pragma omp target map(from : sum)
    sum = a + b + c + d + e + f + g + h + 2 * i;
    CHECK_EQUAL(sum, 10 * n);
#pragma omp target map(from : sum)
    sum = a + b + c + d + e + f + g + h + i + j + (int)(k + l + m + o + p + q + r + 2 * s);
    CHECK_EQUAL(sum, 17 * n + 1);
}

// flags: -fopenmp-extensions
int main(int argc, char **argv)
{
    (void)argv;
    CHECK_DEVICE_HAS_OWN_MEMORY();
    counts_change_once_per_construct();
    always_and_delete();
    hold_outlasts_delete();
    overlapping_sections_share_storage();
    implicit_map_takes_the_present_part();
    pointers_match_extended_ranges();
    every_mapping_has_an_end_pointer();
    a_pointer_between_two_new_mappings_serves_both();
    blocks_from_the_runtime_are_not_taken_for_ends();
    remembered_lookups_follow_the_table();
    empty_sections_leave_neighbours_alone(argc - 1);
    copies_leave_attached_pointers_alone();
    members_are_mapped_alone();
    copies_keep_their_alignment();
    firstprivate_arrays_are_private();
    device_addresses_are_returned();
    globals_have_a_copy_on_each_device();
    kernels_take_any_number_of_arguments(argc + 2);
}
