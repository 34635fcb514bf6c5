/* Worksharing loops and distribute. The compiler has normalised each, so its increment is 1. */
#include "common/static_schedule.h"
#include "state.h"

#include <string.h>

static void begin_block(void);

static inline struct assignment assign_here(int32_t schedule, struct loop_size loop)
{
    const struct member *member = this_member();
    const struct team *team = member->team;
    bool is_distribute = schedule == SCHEDULE_DISTRIBUTE || schedule == SCHEDULE_DISTRIBUTE_CHUNKED;
    uint32_t members = is_distribute ? team->league->team_count : team_size(team);
    if (members == 1 && (loop.chunk == 0 || (is_distribute && loop.count <= INT32_MAX / 2)))
        return (struct assignment){0, loop.count, loop.count, true};
    if (unlikely(schedule == SCHEDULE_FLANG_BLOCK))
        begin_block();
    return assign(loop, members, is_distribute ? team->number : member->number);
}

/* What a team's members share of one loop. With nowait, some may be several loops ahead of others,
 * so these form a list, and the last member to move on frees each. */
struct shared_loop {
    _Alignas(64) _Atomic uint64_t handed_out;
    _Alignas(64) _Atomic uint64_t ordered_turn; /* the first iteration that has not ended */
    _Alignas(64) _Atomic(struct shared_loop *) next;
    _Atomic uint32_t members_moved_on;
    /* For a doacross loop: its bounds, followed by a bit for each iteration that has been posted.
     */
    size_t dimension_count;
    struct dimension {
        int64_t lower, end, step;
    } dimensions[];
};

static uint64_t extent_of(const struct dimension *dimension)
{
    return (uint64_t)MAX((dimension->end - dimension->lower) / dimension->step, 0);
}

static struct shared_loop *shared_loop_create(const struct dimension *dimensions, size_t count)
{
    uint64_t iterations = count > 0;
    for (size_t i = 0; i < count; i++)
        iterations *= extent_of(&dimensions[i]);
    size_t bytes = sizeof(struct shared_loop) + count * sizeof *dimensions + howmany(iterations, 8);
    bytes = roundup(bytes, _Alignof(struct shared_loop));
    struct shared_loop *loop =
        memset(require_memory(aligned_alloc(_Alignof(struct shared_loop), bytes)), 0, bytes);
    loop->dimension_count = count;
    for (size_t i = 0; i < count; i++)
        loop->dimensions[i] = dimensions[i];
    return loop;
}

static void shared_loop_join(struct member *member, const struct dimension *dimensions,
                             size_t count)
{
    struct team_meeting *meeting = member->team->meeting;
    struct shared_loop *before = member->shared_loop;
    _Atomic(struct shared_loop *) *link = before ? &before->next : &meeting->first_loop;
    struct shared_loop *loop = atomic_load(link);
    if (!loop) {
        struct shared_loop *made = shared_loop_create(dimensions, count);
        ferry_happens_before(link);
        if (atomic_compare_exchange_strong(link, &loop, made))
            loop = made;
        else
            free(made);
    }
    ferry_happens_after(link);
    member->shared_loop = loop;
    if (!before)
        return;
    ferry_happens_before(before);
    if (atomic_fetch_add(&before->members_moved_on, 1) + 1 == team_size(member->team)) {
        ferry_happens_after(before);
        meeting->oldest_loop = loop;
        free(before);
    }
}

void shared_loops_free(struct team_meeting *meeting)
{
    for (struct shared_loop *loop = meeting->oldest_loop ? meeting->oldest_loop
                                                         : meeting->first_loop,
                            *next;
         loop; loop = next) {
        next = loop->next;
        free(loop);
    }
}

static void loop_start(int32_t schedule, uint64_t base, uint64_t count, int64_t chunk)
{
    struct member *member = this_member();
    schedule &= SCHEDULE_KIND_MASK;
    if (schedule >= SCHEDULE_STATIC_CHUNKED + SCHEDULE_ORDERED_OFFSET)
        schedule -= SCHEDULE_ORDERED_OFFSET;
    if (schedule == SCHEDULE_RUNTIME) {
        chunk = member->task->settings->chunk;
        schedule = schedule_from_setting(member->task->settings->schedule, chunk);
    }
    if (schedule > SCHEDULE_STATIC)
        note_habit(member->team->league->kernel, HABIT_BALANCES_LOAD);
    member->loop =
        (struct loop_cursor){base, count, chunk > 1 ? split_min(chunk, count) : 1, 0, 0, schedule};
    /* A doacross loop has joined its record already. */
    if (member->team->meeting && !member->is_in_doacross)
        shared_loop_join(member, NULL, 0);
}

/* Each chunk is half of what would be the member's share of the rest. */
static struct share claim_guided(const struct member *member)
{
    const struct loop_cursor *loop = &member->loop;
    _Atomic uint64_t *handed_out = &member->shared_loop->handed_out;
    struct share share = {atomic_load_explicit(handed_out, memory_order_relaxed), 0};
    do {
        uint64_t left = loop->count - share.first;
        share.end =
            share.first +
            split_min(MAX(left / (2 * (uint64_t)team_size(member->team)), loop->chunk), left);
    } while (share.first < share.end &&
             !atomic_compare_exchange_weak_explicit(handed_out, &share.first, share.end,
                                                    memory_order_relaxed, memory_order_relaxed));
    return share;
}

/* Chunks go out in order, which every schedule's modifiers allow. */
static inline struct share loop_next(struct member *member)
{
    struct loop_cursor *loop = &member->loop;
    uint32_t members = team_size(member->team);
    uint64_t round = loop->round++;
    if (members == 1 || loop->schedule == SCHEDULE_STATIC)
        return round ? (struct share){0} : split_evenly(loop->count, members, member->number);
    if (loop->schedule == SCHEDULE_STATIC_CHUNKED)
        return split_chunk(loop->count, loop->chunk, round * members + member->number);
    if (loop->schedule == SCHEDULE_DYNAMIC)
        return split_chunk(
            loop->count, loop->chunk,
            atomic_fetch_add_explicit(&member->shared_loop->handed_out, 1, memory_order_relaxed));
    return claim_guided(member);
}

static void await_turn(const struct member *member)
{
    _Atomic uint64_t *turn = &member->shared_loop->ordered_turn;
    for (uint64_t waited = 0;
         atomic_load_explicit(turn, memory_order_acquire) < member->loop.current;)
        plugin_services->back_off(&waited);
    ferry_happens_after(turn);
}

static void pass_turn(const struct member *member)
{
    _Atomic uint64_t *turn = &member->shared_loop->ordered_turn;
    ferry_happens_before(turn);
    if (atomic_load_explicit(turn, memory_order_relaxed) == member->loop.current)
        atomic_store_explicit(turn, member->loop.current + 1, memory_order_release);
}

void __kmpc_ordered(CALLER)
{
    if (team_size(this_member()->team) > 1)
        await_turn(cpu_member);
}

void __kmpc_end_ordered(CALLER)
{
    if (team_size(this_member()->team) > 1 && !cpu_member->is_in_ordered_block)
        pass_turn(cpu_member);
}

/* Flang's loops do not say whether they are ordered. So in an image that has ordered regions, each
 * member's turn lasts until it has ended its block. */
static void begin_block(void)
{
    struct member *member = cpu_member;
    const struct cpu_kernel *kernel = member->team->league->kernel;
    if (kernel && !(kernel->possible_habits & HABIT_ORDERS))
        return;
    member->is_in_ordered_block = true;
    member->loop.current = member->number;
    shared_loop_join(member, NULL, 0);
}

/* An iteration of an ordered loop need not have an ordered region, and must pass its turn on
 * anyway. */
static void end_ordered_iteration(void)
{
    struct member *member = this_member();
    if (team_size(member->team) > 1) {
        await_turn(member);
        pass_turn(member);
        member->loop.current++;
    }
}

#define DEFINE_LOOPS(suffix, type, signed_type, unsigned_type)                                    \
    STATIC_INIT(__kmpc_for_static_init_##suffix, assign_here, type, signed_type, unsigned_type)   \
    void __kmpc_dispatch_init_##suffix(CALLER, int32_t schedule, type lower, type upper,          \
                                       UNUSED signed_type increment, signed_type chunk)           \
    {                                                                                             \
        uint64_t count =                                                                          \
            upper < lower ? 0 : (uint64_t)((unsigned_type)upper - (unsigned_type)lower) + 1;      \
        loop_start(schedule, (unsigned_type)lower, count, chunk);                                 \
    }                                                                                             \
    int32_t __kmpc_dispatch_next_##suffix(CALLER, int32_t *is_last, type lower[1], type upper[1], \
                                          signed_type stride[1])                                  \
    {                                                                                             \
        struct member *member = cpu_member;                                                       \
        struct share share = loop_next(member);                                                   \
        if (share.first == share.end)                                                             \
            return 0;                                                                             \
        member->loop.current = share.first;                                                       \
        *is_last = share.end == member->loop.count;                                               \
        lower[0] = (type)(member->loop.base + share.first);                                       \
        upper[0] = (type)(member->loop.base + share.end - 1);                                     \
        stride[0] = 1;                                                                            \
        return 1;                                                                                 \
    }                                                                                             \
    void __kmpc_dispatch_fini_##suffix(CALLER)                                                    \
    {                                                                                             \
        end_ordered_iteration();                                                                  \
    }

DEFINE_LOOPS(4, int32_t, int32_t, uint32_t)
DEFINE_LOOPS(4u, uint32_t, int32_t, uint32_t)
DEFINE_LOOPS(8, int64_t, int64_t, uint64_t)
DEFINE_LOOPS(8u, uint64_t, int64_t, uint64_t)

void __kmpc_for_static_fini(CALLER)
{
    if (unlikely(this_member()->is_in_ordered_block)) {
        cpu_member->is_in_ordered_block = false;
        end_ordered_iteration();
    }
}

void __kmpc_dispatch_deinit(CALLER) {}

void __kmpc_doacross_init(CALLER, int32_t count, const struct dimension *dimensions)
{
    struct member *member = this_member();
    member->is_in_doacross = team_size(member->team) > 1;
    if (member->is_in_doacross)
        shared_loop_join(member, dimensions, (size_t)count);
}

void __kmpc_doacross_fini(CALLER)
{
    this_member()->is_in_doacross = false;
}

/* The byte that holds an iteration's bit, or NULL if there is no such iteration. */
static _Atomic uint8_t *find_posted(const int64_t *iteration, uint8_t *bit)
{
    const struct member *member = this_member();
    if (!member->is_in_doacross)
        return NULL;
    struct shared_loop *loop = member->shared_loop;
    uint64_t index = 0;
    for (size_t i = 0; i < loop->dimension_count; i++) {
        const struct dimension *dimension = &loop->dimensions[i];
        int64_t place = (iteration[i] - dimension->lower) / dimension->step;
        if (place < 0 || (uint64_t)place >= extent_of(dimension))
            return NULL;
        index = index * extent_of(dimension) + (uint64_t)place;
    }
    *bit = 1 << index % 8;
    return (_Atomic uint8_t *)&loop->dimensions[loop->dimension_count] + index / 8;
}

void __kmpc_doacross_wait(CALLER, const int64_t *iteration)
{
    uint8_t bit;
    _Atomic uint8_t *posted = find_posted(iteration, &bit);
    if (!posted)
        return;
    for (uint64_t waited = 0; !(atomic_load_explicit(posted, memory_order_acquire) & bit);)
        plugin_services->back_off(&waited);
    ferry_happens_after(posted);
}

void __kmpc_doacross_post(CALLER, const int64_t *iteration)
{
    uint8_t bit;
    _Atomic uint8_t *posted = find_posted(iteration, &bit);
    if (!posted)
        return;
    ferry_happens_before(posted);
    atomic_fetch_or_explicit(posted, bit, memory_order_release);
}
