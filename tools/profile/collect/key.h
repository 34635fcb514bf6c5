/* Hash tables whose entries are blocks from g_malloc that begin with a `struct key`. */
#ifndef FERRY_PROFILE_KEY_H
#define FERRY_PROFILE_KEY_H

#include <glib.h>
#include <stdint.h>

struct key {
    uint64_t words[4];
};

GHashTable *key_table_new(void);

/* The entry with this key. If there is none, it is made, with `size` bytes, the rest of them 0. */
void *key_table_get(GHashTable *table, struct key key, size_t size);

#endif
