#include "profile/collect/key.h"

#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

static guint key_hash(gconstpointer key)
{
    return (guint)XXH3_64bits(key, sizeof(struct key));
}

static gboolean key_equal(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, sizeof(struct key)) == 0;
}

GHashTable *key_table_new(void)
{
    return g_hash_table_new_full(key_hash, key_equal, g_free, NULL);
}

void *key_table_get(GHashTable *table, struct key key, size_t size)
{
    struct key *entry = g_hash_table_lookup(table, &key);
    if (!entry) {
        entry = g_malloc0(size);
        *entry = key;
        g_hash_table_add(table, entry);
    }
    return entry;
}
