#include "tasks/places.h"

#include <string.h>

enum { MIN_PLACES_SWEPT = 1024, WORD_BITS = 64 };

struct place *place_find(const struct scope *scope, uintptr_t address)
{
    const struct memo_entry *known = address ? memo_find(&scope->place_numbers, address) : NULL;
    return known ? &scope->places.data[known->version] : NULL;
}

static void visit_place(const struct place *place, bool writes, job_visitor *visit, void *context)
{
    /* The readers follow the writer themselves. */
    if (!writes || place->readers.count == 0)
        visit(context, place->writer);
    if (writes)
        vector_each (reader, &place->readers)
            visit(context, *reader);
}

void places_visit_conflicts(const struct scope *scope, const struct kmp_dependence *dependence,
                            job_visitor *visit, void *context)
{
    if (unlikely(dependence_is_on_everything(dependence))) {
        vector_each (place, &scope->places)
            visit_place(place, true, visit, context);
        return;
    }
    const struct place *place = place_find(scope, (uintptr_t)dependence->address);
    if (place)
        visit_place(place, dependence_writes(dependence), visit, context);
}

static void drop_ended_readers(struct place *place)
{
    size_t kept = 0;
    vector_each (reader, &place->readers)
        if (job_if_unfinished(*reader))
            place->readers.data[kept++] = *reader;
    place->readers.count = kept;
}

static struct place *add_place(struct scope *scope, struct place place)
{
    memo_put(&scope->place_numbers,
             (struct memo_entry){.key = place.address, .version = scope->places.count}, SIZE_MAX);
    *vector_push(&scope->places) = place;
    return &scope->places.data[scope->places.count - 1];
}

/* Forgets the addresses whose jobs have all ended. */
static COLD void sweep(struct scope *scope)
{
    size_t count = scope->places.count;
    scope->places.count = 0;
    memo_free(&scope->place_numbers);
    for (size_t i = 0; i < count; i++) {
        struct place place = scope->places.data[i];
        drop_ended_readers(&place);
        if (job_if_unfinished(place.writer) || place.readers.count > 0)
            add_place(scope, place);
        else
            vector_free(&place.readers);
    }
    scope->places_to_sweep_at = MAX(2 * scope->places.count, MIN_PLACES_SWEPT);
}

void places_claim(struct job *job, const struct kmp_dependence *dependence)
{
    struct scope *scope = job->scope;
    uintptr_t address = (uintptr_t)dependence->address;
    if (!address)
        return;
    struct place *place = place_find(scope, address);
    if (unlikely(!place)) {
        if (scope->places.count >= scope->places_to_sweep_at)
            sweep(scope);
        place = add_place(scope, (struct place){.address = address});
    }
    if (dependence_writes(dependence)) {
        place->writer = job_refer(job);
        place->readers.count = 0;
        return;
    }
    if (unlikely(place->readers.count == place->readers.capacity)) {
        drop_ended_readers(place);
        vector_reserve(&place->readers, 2 * place->readers.count);
    }
    *vector_push(&place->readers) = job_refer(job);
}

/* Two addresses may share a bit. The task then goes to libomp needlessly, which is only slower. */
static size_t filter_bit(const struct kmp_dependence *dependence)
{
    return (((uint64_t)dependence->address * UINT64_C(0x9e3779b97f4a7c15)) >> 40) %
           (LIBOMP_FILTER_WORDS * WORD_BITS);
}

bool places_concern_libomp(const struct scope *scope, struct dependences dependences)
{
    for (const struct kmp_dependence *each = dependences.first; each < dependences.end; each++) {
        size_t bit = filter_bit(each);
        if (dependence_is_on_everything(each) ||
            (scope->is_filter_used && scope->libomp_filter[bit / WORD_BITS] >> bit % WORD_BITS & 1))
            return true;
    }
    return false;
}

void places_give_to_libomp(struct scope *scope, const struct kmp_dependence *dependence)
{
    size_t bit = filter_bit(dependence);
    scope->is_filter_used = true;
    if (unlikely(dependence_is_on_everything(dependence)))
        memset(scope->libomp_filter, UINT8_MAX, sizeof scope->libomp_filter);
    else
        scope->libomp_filter[bit / WORD_BITS] |= UINT64_C(1) << bit % WORD_BITS;
}

void places_take_back(struct scope *scope)
{
    if (scope->is_filter_used)
        memset(scope->libomp_filter, 0, sizeof scope->libomp_filter);
    scope->is_filter_used = false;
}
