/* Nodes split on the way down and are reused only when empty. Without merging, a removal touches
 * one leaf almost always, and the tree is never larger than it was at its fullest. */
#include "support/index.h"

#include "support/diagnostics.h"
#include <string.h>

enum { GROUP = 8 };

/* How many keys are at most `key`. Two rounds of independent compares have no branch to mispredict,
 * and fetch a cold node's cache lines together. */
static inline size_t rank(const struct index_node *node, uintptr_t key)
{
    size_t first = 0;
#pragma GCC unroll 8
    for (size_t i = GROUP; i < INDEX_ORDER; i += GROUP)
        first += node->keys[i] <= key;
    first *= GROUP;
    size_t below = first;
#pragma GCC unroll 8
    for (size_t i = 0; i < GROUP; i++)
        below += node->keys[first + i] <= key;
    return MIN(below, node->count);
}

/* The first key of an inner node is always 0, so every key has a child. */
static inline size_t child_position(const struct index_node *node, uintptr_t key)
{
    return rank(node, key) - 1;
}

struct index_cursor index_seek(const struct index *index, uintptr_t key)
{
    const struct index_node *node = index->root;
    if (!node)
        return (struct index_cursor){NULL, 0};
    for (size_t level = index->height; level > 0; level--)
        node = node->values[child_position(node, key)];
    /* In a large index the leaf is cold. Asking for all of it now makes its misses overlap. */
    if (index->height > 1)
#pragma GCC unroll 16
        for (size_t offset = 0; offset < sizeof *node + CACHE_LINE_BYTES - 1;
             offset += CACHE_LINE_BYTES)
            __builtin_prefetch((const char *)node + offset);
    return (struct index_cursor){node, rank(node, key)};
}

static bool follows_key(struct index_cursor cursor, uintptr_t key)
{
    return cursor.position > 0 && cursor.leaf->keys[cursor.position - 1] == key;
}

struct index_cursor index_seek_from(const struct index *index, uintptr_t key)
{
    struct index_cursor cursor = index_seek(index, key);
    cursor.position -= follows_key(cursor, key);
    return cursor;
}

void **index_find(const struct index *index, uintptr_t key)
{
    struct index_cursor cursor = index_seek(index, key);
    return follows_key(cursor, key) ? (void **)&cursor.leaf->values[cursor.position - 1] : NULL;
}

void *index_floor(const struct index *index, uintptr_t key)
{
    struct index_entry entry;
    return index_before(index_seek(index, key), &entry) ? entry.value : NULL;
}

static struct index_node *node_create(struct index *index)
{
    struct index_node *node = arena_take(&index->nodes, sizeof *node);
    if (node) {
        memset(node->keys, 0xff, sizeof node->keys);
        node->count = 0;
        node->previous = node->next = NULL;
    }
    return node;
}

static void node_release(struct index *index, struct index_node *node)
{
    arena_give_back(&index->nodes, node, sizeof *node);
}

static void node_insert(struct index_node *node, size_t position, uintptr_t key, void *value)
{
    size_t later = node->count++ - position;
    if (later) {
        memmove(&node->keys[position + 1], &node->keys[position], later * sizeof key);
        memmove(&node->values[position + 1], &node->values[position], later * sizeof value);
    }
    node->keys[position] = key;
    node->values[position] = value;
}

static inline void node_remove(struct index_node *node, size_t position, size_t count)
{
    node->count -= count;
    size_t later = node->count - position;
    if (later) {
        memmove(&node->keys[position], &node->keys[position + count], later * sizeof *node->keys);
        memmove(&node->values[position], &node->values[position + count], later * sizeof(void *));
    }
    memset(&node->keys[node->count], 0xff, count * sizeof *node->keys);
}

/* Addresses often come in order. A key at either end of a leaf suggests that more will follow it,
 * so the part that they will not reach stays nearly full. */
static size_t split_point(const struct index_node *node, bool is_leaf, uintptr_t key)
{
    size_t below = rank(node, key);
    if (is_leaf && below == INDEX_ORDER)
        return INDEX_ORDER - 4;
    return is_leaf && below == 0 ? 4 : INDEX_ORDER / 2;
}

static bool split_child(struct index *index, struct index_node *parent, size_t position,
                        bool is_leaf, uintptr_t key)
{
    struct index_node *left = parent->values[position];
    struct index_node *right = node_create(index);
    if (!right)
        return false;
    size_t kept = split_point(left, is_leaf, key);
    left->count = kept;
    right->count = INDEX_ORDER - kept;
    memcpy(right->keys, &left->keys[kept], right->count * sizeof *left->keys);
    memcpy(right->values, &left->values[kept], right->count * sizeof(void *));
    memset(&left->keys[kept], 0xff, right->count * sizeof *left->keys);
    node_insert(parent, position + 1, right->keys[0], right);
    if (!is_leaf) {
        right->keys[0] = 0;
        return true;
    }
    right->previous = left;
    right->next = left->next;
    if (left->next)
        left->next->previous = right;
    left->next = right;
    return true;
}

static COLD bool grow_root(struct index *index, uintptr_t key)
{
    struct index_node *root = node_create(index);
    if (!root)
        return false;
    if (index->root) {
        node_insert(root, 0, 0, index->root);
        if (!split_child(index, root, 0, index->height == 0, key)) {
            node_release(index, root);
            return false;
        }
        index->height++;
    }
    index->root = root;
    return true;
}

bool index_try_insert(struct index *index, uintptr_t key, void *value)
{
    if ((!index->root || index->root->count == INDEX_ORDER) && !grow_root(index, key))
        return false;
    struct index_node *node = index->root;
    for (size_t level = index->height; level > 0; level--) {
        size_t position = child_position(node, key);
        if (unlikely(((struct index_node *)node->values[position])->count == INDEX_ORDER)) {
            if (!split_child(index, node, position, level == 1, key))
                return false;
            position += node->keys[position + 1] <= key;
        }
        node = node->values[position];
    }
    node_insert(node, rank(node, key), key, value);
    index->count++;
    return true;
}

void index_insert(struct index *index, uintptr_t key, void *value)
{
    if (!index_try_insert(index, key, value))
        or_die(NULL);
}

/* Frees `leaf` and any ancestors that it leaves empty. An inner root has two children or more, so
 * it always survives this. */
static COLD void prune(struct index *index, struct index_node *leaf, uintptr_t key)
{
    if (leaf->previous)
        leaf->previous->next = leaf->next;
    if (leaf->next)
        leaf->next->previous = leaf->previous;

    struct index_node *survivor = index->root;
    struct index_node *node = index->root;
    while (node != leaf) {
        if (node->count > 1)
            survivor = node;
        node = node->values[child_position(node, key)];
    }
    size_t position = child_position(survivor, key);
    for (node = survivor->values[position]; node != leaf;) {
        struct index_node *child = node->values[0];
        node_release(index, node);
        node = child;
    }
    node_release(index, leaf);
    node_remove(survivor, position, 1);
    survivor->keys[0] = 0;

    for (; index->height > 0 && index->root->count == 1; index->height--) {
        node = index->root;
        index->root = node->values[0];
        node_release(index, node);
    }
}

/* Erases the `count` keys before the cursor, of which `key` is one. */
static inline void erase_before(struct index *index, struct index_cursor cursor, size_t count,
                                uintptr_t key)
{
    struct index_node *leaf = (struct index_node *)cursor.leaf;
    node_remove(leaf, cursor.position - count, count);
    index->count -= count;
    if (leaf->count == 0 && index->height > 0)
        prune(index, leaf, key);
}

void index_erase(struct index *index, uintptr_t key)
{
    erase_before(index, index_seek(index, key), 1, key);
}

void index_erase_range(struct index *index, uintptr_t begin, uintptr_t end)
{
    for (bool more = true; more;) {
        struct index_cursor cursor = index_seek_from(index, begin);
        struct index_entry first;
        if (!index_next(&cursor, &first) || first.key >= end)
            return;
        size_t start = cursor.position - 1;
        cursor.position = rank(cursor.leaf, end - 1);
        more = cursor.position == cursor.leaf->count;
        erase_before(index, cursor, cursor.position - start, first.key);
    }
}

void index_clear(struct index *index, void (*release)(void *value))
{
    struct index_cursor cursor = index_seek_from(index, 0);
    for (struct index_entry entry; release && index_next(&cursor, &entry);)
        release(entry.value);
    arena_clear(&index->nodes);
    *index = (struct index){0};
}
