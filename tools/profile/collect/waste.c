#include "profile/collect/waste.h"

#include "profile/collect/key.h"

/* At least this many pieces of storage are remembered, and at most twice as many. */
enum { REMEMBERED = 100000, RECENT_DOWNLOADS = 256 };

/* The history of a range of host memory, on one device. */
struct storage {
    struct key key;
    uint64_t hash; /* of the last copy in either direction, or 0 */
    enum event_kind last_copy;
    uint64_t download_ns; /* if the last copy was a download that brought something new */
    unsigned usage;
    uint64_t freed; /* allocations that were freed and have not been made again */
};

/* An upload that nothing on the device can have read yet. */
struct unread {
    uint64_t address;
    struct total cost;
    struct row *row;
};

struct device_history {
    GTree *unread; /* by address */
    gboolean lent; /* code that OpenMP does not see has been given its addresses */
};

struct waste {
    GHashTable *recent; /* of struct storage */
    GHashTable *older;
    GArray *devices;
    struct key downloads[RECENT_DOWNLOADS]; /* their storage, by the hash of what they brought */
};

static int compare_addresses(gconstpointer a, gconstpointer b, G_GNUC_UNUSED gpointer unused)
{
    uint64_t first = *(const uint64_t *)a;
    uint64_t second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

struct waste *waste_new(void)
{
    struct waste *waste = g_new0(struct waste, 1);
    waste->recent = key_table_new();
    waste->older = key_table_new();
    waste->devices = g_array_new(FALSE, FALSE, sizeof(struct device_history));
    return waste;
}

static struct device_history *device_at(struct waste *waste, guint number)
{
    while (number >= waste->devices->len) {
        struct device_history device = {.unread =
                                            g_tree_new_full(compare_addresses, NULL, g_free, NULL)};
        g_array_append_val(waste->devices, device);
    }
    return &g_array_index(waste->devices, struct device_history, number);
}

void waste_free(struct waste *waste)
{
    for (guint i = 0; i < waste->devices->len; i++)
        g_tree_unref(device_at(waste, i)->unread);
    g_array_unref(waste->devices);
    g_hash_table_unref(waste->recent);
    g_hash_table_unref(waste->older);
    g_free(waste);
}

static struct storage *storage_of(struct waste *waste, const struct event *event)
{
    /* A routine may copy the same bytes to many places, and its allocations have no host side. */
    gboolean is_copy = event->kind != EVENT_ALLOCATE;
    struct key key = {{event->device, event->host_address, event->bytes,
                       is_copy && (event->flags & EVENT_IN_ROUTINE) ? event->device_address : 0}};
    struct storage *storage = g_hash_table_lookup(waste->recent, &key);
    if (storage)
        return storage;

    const struct storage *old = g_hash_table_lookup(waste->older, &key);
    struct storage known = old ? *old : (struct storage){.key = key};
    if (g_hash_table_size(waste->recent) >= REMEMBERED) {
        g_hash_table_unref(waste->older);
        waste->older = waste->recent;
        waste->recent = key_table_new();
    }
    storage = key_table_get(waste->recent, key, sizeof *storage);
    *storage = known;
    return storage;
}

/* The unread uploads that lie wholly in a range of device memory are lost: nothing will read them.
 */
static void discard_unread(struct device_history *device, uint64_t address, uint64_t bytes)
{
    uint64_t next = address;
    for (GTreeNode *node; (node = g_tree_lower_bound(device->unread, &next));) {
        const struct unread *upload = g_tree_node_key(node);
        if (upload->address - address >= bytes)
            break;
        next = upload->address + 1;
        if (upload->address - address + upload->cost.bytes <= bytes) {
            total_add(&upload->row->waste[WASTE_UNUSED], upload->cost);
            g_tree_remove(device->unread, upload);
        }
    }
}

/* A kernel may reach any of the device's memory through a pointer. */
static void count_all_as_read(struct device_history *device)
{
    if (g_tree_nnodes(device->unread) > 0)
        g_tree_remove_all(device->unread);
}

void waste_on_allocate(struct waste *waste, struct allocation *allocation)
{
    struct total cost = event_cost(&allocation->event);
    if (cost.bytes < WASTE_SMALLEST_BYTES || (allocation->event.flags & EVENT_PRIVATE))
        return;
    struct storage *storage = storage_of(waste, &allocation->event);
    allocation->is_repeat = storage->freed > 0;
    if (allocation->is_repeat) {
        storage->freed--;
        storage->usage |= USAGE_REMAPPED;
        total_add(&allocation->row->waste[WASTE_REALLOCATED], cost);
    }
}

void waste_on_delete(struct waste *waste, const struct allocation *allocation, uint64_t ns)
{
    const struct event *event = &allocation->event;
    discard_unread(device_at(waste, event->device), event->device_address, event->bytes);
    if (event->bytes < WASTE_SMALLEST_BYTES || (event->flags & EVENT_PRIVATE))
        return;
    struct storage *storage = storage_of(waste, event);
    storage->freed++;
    allocation->row->usage |= storage->usage;
    if (allocation->is_repeat)
        allocation->row->waste[WASTE_REALLOCATED].ns += ns;
}

/* Whether a mapping that has since been removed brought these bytes into other host storage. */
static gboolean came_through_host(struct waste *waste, const struct event *upload)
{
    const struct key *key = &waste->downloads[(upload->hash >> 1) % RECENT_DOWNLOADS];
    const struct storage *source = g_hash_table_lookup(waste->recent, key);
    return source && source->hash == upload->hash && source->last_copy == EVENT_DOWNLOAD &&
           (source->freed > 0 || (source->usage & USAGE_REMAPPED)) &&
           key->words[0] == upload->device;
}

/* The kind of waste that a hashed copy is, or WASTE_KIND_COUNT if its bytes were news. */
static enum waste_kind judge_copy(struct waste *waste, const struct event *event, struct row *row)
{
    struct storage *storage = storage_of(waste, event);
    gboolean uploads = event->kind == EVENT_UPLOAD;
    enum waste_kind kind = WASTE_KIND_COUNT;
    if (storage->hash == event->hash) {
        kind = storage->last_copy == event->kind ? WASTE_RESENT : WASTE_ROUND_TRIP;
    } else if (!uploads) {
        storage->usage |= USAGE_DEVICE_WRITES;
        waste->downloads[(event->hash >> 1) % RECENT_DOWNLOADS] = storage->key;
    } else if (storage->hash && came_through_host(waste, event)) {
        storage->usage |= USAGE_HOST_COPIES;
        kind = WASTE_ROUND_TRIP;
    } else if (storage->hash) {
        storage->usage |= USAGE_HOST_WRITES;
    }
    struct total cost = event_cost(event);
    /* Keeping the storage on the device would have saved both legs. */
    uint64_t outward_ns =
        kind == WASTE_ROUND_TRIP && (storage->usage & USAGE_REMAPPED) ? storage->download_ns : 0;
    storage->download_ns = !uploads && kind == WASTE_KIND_COUNT ? cost.ns : 0;
    cost.ns += outward_ns;
    storage->usage |= uploads ? USAGE_UPLOADED : 0;
    storage->hash = event->hash;
    storage->last_copy = event->kind;
    row->usage |= storage->usage;
    if (kind != WASTE_KIND_COUNT)
        total_add(&row->waste[kind], cost);
    return kind;
}

static void on_upload(struct waste *waste, const struct event *event, struct row *row)
{
    struct device_history *device = device_at(waste, event->device);
    if (judge_copy(waste, event, row) != WASTE_KIND_COUNT || device->lent ||
        (event->flags & EVENT_PRIVATE))
        return;
    discard_unread(device, event->device_address, event->bytes);
    /* Libraries and MPI may read memory from omp_target_alloc without OpenMP's knowledge. */
    if (!(event->flags & EVENT_IN_ROUTINE) && g_tree_nnodes(device->unread) < REMEMBERED) {
        struct unread upload = {event->device_address, event_cost(event), row};
        g_tree_replace(device->unread, g_memdup2(&upload, sizeof upload), NULL);
    }
}

void waste_on_activity(struct waste *waste, const struct event *event, struct row *row)
{
    struct device_history *device = device_at(waste, event->device);
    if (event->flags & EVENT_LENDS_ADDRESSES)
        device->lent = TRUE;
    if (event->kind == EVENT_KERNEL || device->lent)
        count_all_as_read(device);

    if (event->kind == EVENT_DEVICE_COPY) {
        count_all_as_read(device_at(waste, (uint16_t)event->source_device));
    } else if (event->kind == EVENT_UPLOAD && event->hash) {
        on_upload(waste, event, row);
    } else if (event->kind == EVENT_DOWNLOAD) {
        /* New bytes from the device show that something has run there, seen or not. */
        if (!event->hash || judge_copy(waste, event, row) == WASTE_KIND_COUNT)
            count_all_as_read(device);
    }
}

void waste_on_exit(struct waste *waste)
{
    for (guint i = 0; i < waste->devices->len; i++)
        discard_unread(device_at(waste, i), 0, UINT64_MAX);
}
