/* One thread's notes on addresses it has looked up before: a hash table that may forget anything.
 * A zeroed memo is empty. */
#ifndef FERRY_SUPPORT_MEMO_H
#define FERRY_SUPPORT_MEMO_H

#include "support/basics.h"

struct memo_entry {
    uintptr_t key; /* never 0 */
    void *value;
    /* The owner's own evidence of when `value` still holds. */
    uint64_t version;
    uintptr_t end;
    uint64_t generation;
};

struct memo {
    struct memo_entry *entries;
    size_t mask;
    size_t count;
};

static inline struct memo_entry *memo_slot(const struct memo *memo, uintptr_t key)
{
    size_t slot = (key * UINT64_C(0x9e3779b97f4a7c15)) >> 40;
    while (memo->entries[slot &= memo->mask].key != key && memo->entries[slot].key != 0)
        slot++;
    return &memo->entries[slot];
}

static inline const struct memo_entry *memo_find(const struct memo *memo, uintptr_t key)
{
    if (unlikely(!memo->entries))
        return NULL;
    const struct memo_entry *entry = memo_slot(memo, key);
    return entry->key ? entry : NULL;
}

/* Adds or replaces an entry. A memo that holds `limit` entries starts again from empty. */
void memo_put(struct memo *memo, struct memo_entry entry, size_t limit);
void memo_free(struct memo *memo);

#endif
