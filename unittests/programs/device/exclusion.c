/* Critical sections and locks let one thread in at a time. */
#include "device.h"

enum { TEAMS = 3, ROUNDS = 2, WIDEST_WARP = 64 };

struct guarded {
    int inside;
    int entries;
};

#pragma omp begin declare target
/* The flushes give other threads time to barge in. */
static void enter(struct guarded *guarded)
{
    int entries = guarded->entries;
    EXPECT(guarded->inside++ == 0);
#pragma omp flush
    guarded->entries = entries + 1;
#pragma omp flush
    guarded->inside--;
}

/* Lanes of an AMD wavefront cannot wait for each other in omp_set_lock. */
static int may_block(void)
{
#ifdef __AMDGPU__
    return omp_get_thread_num() % WIDEST_WARP == 0;
#else
    return 1;
#endif
}
#pragma omp end declare target

static void check_critical(int threads)
{
#pragma omp target teams num_teams(TEAMS)
    {
        stay_generic();
        struct guarded guarded = {0};
        int members = 0;
#pragma omp parallel num_threads(threads)
        for (int round = 0; round < ROUNDS; round++) {
#pragma omp critical
            enter(&guarded);
#pragma omp master
            members = omp_get_num_threads();
        }
        EXPECT(guarded.entries == ROUNDS * members);
    }

    struct guarded guarded = {0};
#pragma omp target parallel for num_threads(threads) map(guarded)
    for (int i = 0; i < 100; i++) {
        if (i % 3 == 0) {
#pragma omp critical(some) hint(omp_sync_hint_contended)
            enter(&guarded);
        }
    }
    EXPECT_ON_HOST(guarded.entries == 34);
}

static void check_locks(int threads)
{
#pragma omp target
    {
        omp_lock_t lock;
        omp_nest_lock_t nest_lock;
        omp_init_lock(&lock);
        omp_init_nest_lock_with_hint(&nest_lock, omp_sync_hint_none);
        struct guarded plain = {0};
        struct guarded nested = {0};
        int blockers = 0;
#pragma omp parallel num_threads(threads) reduction(+ : blockers)
        if (may_block()) {
            blockers++;
            omp_set_lock(&lock);
            enter(&plain);
            omp_unset_lock(&lock);

            omp_set_nest_lock(&nest_lock);
            omp_set_nest_lock(&nest_lock);
            EXPECT(omp_test_nest_lock(&nest_lock) == 3);
            omp_unset_nest_lock(&nest_lock);
            omp_unset_nest_lock(&nest_lock);
            enter(&nested);
            omp_unset_nest_lock(&nest_lock);
        }
        EXPECT(plain.entries == blockers && nested.entries == blockers);

        int winners = 0;
#pragma omp parallel num_threads(threads) reduction(+ : winners)
        {
            winners += omp_test_lock(&lock) != 0;
#pragma omp barrier
            if (winners)
                omp_unset_lock(&lock);
        }
        EXPECT(winners == 1);
        omp_destroy_lock(&lock);
        omp_destroy_nest_lock(&nest_lock);
    }
}

int main(void)
{
    check_critical(1);
    check_critical(70);
    check_locks(3);
    check_locks(150);
    return device_verdict();
}
