#include "launch/backlog.h"

#include "launch/events.h"
#include <string.h>

bool backlog_begin(struct lane *lane)
{
    atomic_uint *lanes = &lane->queue.device->deferred_lanes;
    if (lane->backlog.entries.count > 0 ||
        atomic_fetch_add(lanes, 1) < settings.tuning.deferred_regions)
        return true;
    atomic_fetch_sub(lanes, 1);
    return false;
}

static enum ferry_status add_entry(struct lane *lane, bool can_be_followed)
{
    struct backlog_entry entry = {FERRY_TICKET_ALL, lane->backlog.held.count, lane->construct.ident,
                                  lane->kernel ? lane->kernel->name : NULL};
    lane->construct.predecessors = NULL;
    if (can_be_followed)
        TRY(queue_mark(&lane->queue, false, &entry.ticket));
    *vector_push(&lane->backlog.entries) = entry;
    return FERRY_OK;
}

enum ferry_status backlog_add_construct(struct lane *lane, bool can_be_followed)
{
    struct construct *construct = &lane->construct;
    lane->backlog.ends_with_construct = !can_be_followed;
    if (can_be_followed)
        construct_hand_over(construct, &lane->backlog.held);
    if (construct->observed && can_be_followed)
        event_construct_end(construct);
    else if (construct->observed)
        event_construct_deferred(construct);
    return add_entry(lane, can_be_followed);
}

enum ferry_status backlog_add_routine(struct lane *lane, bool can_be_followed)
{
    lane->construct.ident = NULL;
    lane->kernel = NULL;
    return add_entry(lane, can_be_followed);
}

enum ferry_status backlog_poll(struct lane *lane, size_t end)
{
    TRY(device_activate(lane->queue.device));
    return queue_poll(&lane->queue, lane->backlog.entries.data[end - 1].ticket);
}

/* The data has lost its last reference while the work was in flight, or is about to. Any download
 * that is now due must not wait behind the rest of the backlog, so it takes another lane. */
static COLD enum ferry_status retire_as_region(struct device *device, struct item *items,
                                               size_t count)
{
    struct lane *other;
    TRY(lane_acquire(device, &other));
    struct construct *construct = &other->construct;
    construct->kind = CONSTRUCT_TARGET;
    construct->features = 0;
    construct->observed = false;
    construct->sections.count = 0;
    vector_reserve(&construct->items, count);
    memcpy(construct->items.data, items, count * sizeof *items);
    construct->items.count = count;
    for (size_t i = 0; i < count; i++)
        items[i].marks = 0;
    TRY(construct_retire(construct, FERRY_OK));
    lane_release(other);
    return FERRY_OK;
}

enum ferry_status backlog_retire(struct lane *lane, size_t end)
{
    struct backlog *backlog = &lane->backlog;
    struct device *device = lane->queue.device;
    for (; backlog->retired < end; backlog->retired++) {
        const struct backlog_entry *entry = &backlog->entries.data[backlog->retired];
        size_t begin = backlog->retired > 0 ? entry[-1].held_end : 0;
        size_t count = entry->held_end - begin;
        struct item *items = count > 0 ? &backlog->held.data[begin] : NULL;
        if (items && !held_release(device, items, items + count))
            TRY(retire_as_region(device, items, count));
        if (entry->ticket != FERRY_TICKET_ALL)
            continue;
        queue_conclude(&lane->queue);
        if (backlog->ends_with_construct)
            TRY(lane_retire_construct(lane, FERRY_OK));
    }
    if (lane->construct.activity)
        event_work_retired(&lane->construct);
    return FERRY_OK;
}

void backlog_clear(struct lane *lane)
{
    struct backlog *backlog = &lane->backlog;
    queue_conclude(&lane->queue);
    backlog->entries.count = backlog->held.count = backlog->retired = 0;
    backlog->ends_with_construct = false;
    atomic_fetch_sub(&lane->queue.device->deferred_lanes, 1);
    construct_shrink(&lane->construct);
}
