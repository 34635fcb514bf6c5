/* An ordered map from addresses to pointers: a B+ tree. A zeroed index is empty. */
#ifndef FERRY_SUPPORT_INDEX_H
#define FERRY_SUPPORT_INDEX_H

#include "support/arena.h"

enum { INDEX_ORDER = 32 };

struct index_node {
    uintptr_t keys[INDEX_ORDER]; /* ascending; unused ones are UINTPTR_MAX */
    size_t count;
    struct index_node *previous; /* leaves only */
    struct index_node *next;
    void *values[INDEX_ORDER]; /* in an inner node, the child whose keys start at keys[i] */
};

struct index {
    struct index_node *root;
    size_t height; /* levels above the leaves */
    size_t count;
    struct arena nodes;
};

/* A place between two entries. Any change to the index invalidates it. */
struct index_cursor {
    const struct index_node *leaf;
    size_t position;
};

struct index_entry {
    uintptr_t key;
    void *value;
};

/* The place after every key that is at most `key`. */
struct index_cursor index_seek(const struct index *index, uintptr_t key);

/* The entry before the cursor, if any. */
static inline bool index_before(struct index_cursor cursor, struct index_entry *entry)
{
    if (cursor.position == 0) {
        cursor.leaf = cursor.leaf ? cursor.leaf->previous : NULL;
        if (!cursor.leaf)
            return false;
        cursor.position = cursor.leaf->count;
    }
    entry->key = cursor.leaf->keys[cursor.position - 1];
    entry->value = cursor.leaf->values[cursor.position - 1];
    return true;
}

/* Steps over the entry after the cursor, if any. */
static inline bool index_next(struct index_cursor *cursor, struct index_entry *entry)
{
    if (cursor->leaf && cursor->position == cursor->leaf->count) {
        cursor->leaf = cursor->leaf->next;
        cursor->position = 0;
    }
    if (!cursor->leaf)
        return false;
    entry->key = cursor->leaf->keys[cursor->position];
    entry->value = cursor->leaf->values[cursor->position++];
    return true;
}

/* The place before every key that is at least `key`. */
struct index_cursor index_seek_from(const struct index *index, uintptr_t key);

/* Where the value of `key` is kept until the index next changes, or NULL. */
void **index_find(const struct index *index, uintptr_t key);

/* The value of the greatest key that is at most `key`, or NULL. */
void *index_floor(const struct index *index, uintptr_t key);

/* `key` must be new. False, with the entries unchanged, if the host is out of memory. */
MUST_CHECK bool index_try_insert(struct index *index, uintptr_t key, void *value);
void index_insert(struct index *index, uintptr_t key, void *value);

/* `key` must be there. */
void index_erase(struct index *index, uintptr_t key);

/* Erases the keys in [begin, end). */
void index_erase_range(struct index *index, uintptr_t begin, uintptr_t end);

/* Empties the index, passing each value to `release` unless that is NULL. */
void index_clear(struct index *index, void (*release)(void *value));

#endif
