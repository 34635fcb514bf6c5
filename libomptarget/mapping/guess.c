/* Downloads that are submitted before it is certain that they are due.
 *
 * Data comes back when its last reference goes. To find that out after a kernel has ended, and only
 * then submit the download, would make the host wait twice. So two kinds of construct guess:
 *
 * - a region expects to be the last user of the mappings that it creates;
 * - a deferred exit expects its counts to be what they are now, once its predecessors have ended.
 *
 * The download stops in the staging ring. If no other construct has touched those mappings when it
 * is about to be delivered, the guess was right. Otherwise it is dropped, and the construct leaves
 * in the ordinary way.
 *
 * A region owns its new mappings at first, which spares a short one all checks. It opens them to
 * others when somebody is waiting, or before it sleeps, provided that its uploads have arrived. */
#include "mapping/passes.h"

/* Finding a queue's own users of a mapping takes a search. */
enum { MAX_SEARCH_STEPS = 1 << 20 };

static bool have_uploads_arrived(struct construct *construct)
{
    const struct guess *guess = &construct->guess;
    struct queue *queue = construct->queue;
    if (guess->upload_flag)
        return __atomic_load_n(guess->upload_flag, __ATOMIC_ACQUIRE);
    queue->watcher = NULL;
    enum ferry_status status = queue_poll(queue, guess->upload_ticket);
    queue->watcher = &guess->watcher;
    return status == FERRY_OK;
}

static bool open_if_wanted(void *context, bool would_sleep)
{
    struct construct *construct = context;
    struct device *device = construct->device;
    if (construct->guess.state != GUESS_OWNED || (!would_sleep && device->waiters == 0))
        return true;
    if (!have_uploads_arrived(construct))
        return false;
    device_lock(device);
    vector_each (item, &construct->items)
        if (item->marks & MARK_LEAVING)
            item->mapping->counted = COUNT_UNTOUCHED;
    publish_owned(construct);
    device_wake(device);
    device_unlock(device);
    construct->guess.state = GUESS_OPEN;
    return true;
}

static bool confirm(void *context);

static void watch(struct construct *construct)
{
    construct->guess.watcher = (struct queue_watcher){open_if_wanted, confirm, construct};
    construct->queue->watcher = &construct->guess.watcher;
}

OUT_OF_LINE enum ferry_status guess_watch_region(struct construct *construct,
                                                 const volatile uint32_t *flag)
{
    struct guess *guess = &construct->guess;
    guess->state = GUESS_OWNED;
    guess->upload_flag = flag;
    guess->upload_ticket = 0;
    if (!flag && construct->queue->busy)
        TRY(queue_mark(construct->queue, false, &guess->upload_ticket));
    watch(construct);
    return FERRY_OK;
}

static uint64_t count_users(const struct item_list *items, const struct mapping *mapping)
{
    uint64_t users = 0;
    vector_each (item, items)
        users += (item->marks & MARK_USER) && item->mapping == mapping;
    return users;
}

static bool will_remove(const struct item *item, const struct item_list *held)
{
    struct mapping *mapping = item->mapping;
    if (item->kind != ITEM_STORAGE || !mapping || mapping->permanent || mapping->holds > 0 ||
        mapping->copying || mapping->is_guessed_at || (item->type & OMP_TGT_MAPTYPE_OMPX_HOLD) ||
        (mapping->references > 1 && !(item->type & OMP_TGT_MAPTYPE_DELETE)))
        return false;
    uint64_t state = atomic_fetch_and(&mapping->state, ~STATE_RESIDENT);
    return (state & STATE_USERS) == count_users(held, mapping);
}

OUT_OF_LINE bool guess_plan_exit(struct construct *construct)
{
    const struct item_list *held = construct->predecessors->held;
    bool is_likely = construct->items.count * held->count <= MAX_SEARCH_STEPS;
    vector_each (item, &construct->items)
        if (item->kind == ITEM_STORAGE || (item->kind == ITEM_POINTER && item->mapping))
            is_likely = is_likely && will_remove(item, held);
    vector_each (item, &construct->items) {
        if (item->kind != ITEM_STORAGE || !item->mapping)
            continue;
        if (!is_likely) {
            mapping_update_residence(item->mapping);
            continue;
        }
        /* As a borrower it keeps the memory that the download reads, whatever others do. */
        mapping_count_region(item->mapping, STATE_ONE_BORROWER);
        item->mapping->counted = COUNT_UNTOUCHED;
        item->mapping->is_guessed_at = true;
        item->marks |= MARK_LEAVING;
        if (item->type & OMP_TGT_MAPTYPE_FROM)
            plan_item(construct, item, FERRY_TO_HOST);
    }
    if (is_likely) {
        construct->guess.state = GUESS_OPEN;
        watch(construct);
    }
    return is_likely;
}

static bool is_untouched(const struct construct *construct)
{
    vector_each (item, &construct->items)
        if ((item->marks & MARK_LEAVING) && !(item->mapping->counted & COUNT_UNTOUCHED))
            return false;
    return true;
}

static void settle_exit_item(struct construct *construct, const struct item *item, bool is_right)
{
    struct device *device = construct->device;
    struct mapping *mapping = item->mapping;
    mapping_count_region(mapping, -STATE_ONE_BORROWER);
    mapping->is_guessed_at = false;
    if (is_right)
        release_item(construct, item);
    else if (mapping->is_unlinked)
        table_remove(&device->table, &device->pools[FERRY_MEMORY_DEVICE], mapping);
}

/* Takes the mappings back if nobody has touched them. */
static bool reclaim(struct construct *construct)
{
    construct_await_predecessors(construct);
    device_lock(construct->device);
    bool is_right = is_untouched(construct);
    vector_each (item, &construct->items) {
        if (!(item->marks & MARK_LEAVING))
            continue;
        if (construct->kind == CONSTRUCT_EXIT)
            settle_exit_item(construct, item, is_right);
        else if (is_right)
            construct_own(construct, item->mapping, item->entry);
    }
    device_unlock(construct->device);
    return is_right;
}

static bool confirm(void *context)
{
    struct construct *construct = context;
    struct guess *guess = &construct->guess;
    if (guess->state == GUESS_RIGHT || guess->state == GUESS_WRONG)
        return guess->state == GUESS_RIGHT;
    bool is_right = guess->state == GUESS_OWNED || reclaim(construct);
    guess->state = is_right ? GUESS_RIGHT : GUESS_WRONG;
    return is_right;
}

OUT_OF_LINE void guess_conclude(struct construct *construct)
{
    bool is_right = confirm(construct);
    vector_each (item, &construct->items) {
        if (!is_right) {
            item->marks &= ~(MARK_LEAVING | MARK_DOWNLOADED);
        } else if ((item->marks & MARK_LEAVING) && (item->marks & MARK_USER)) {
            mapping_count_region(item->mapping, -STATE_ONE_USER);
            item->marks &= ~MARK_USER;
        }
    }
}
