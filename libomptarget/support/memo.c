#include "support/memo.h"

#include "support/diagnostics.h"
#include <stdlib.h>
#include <string.h>

static COLD void make_room(struct memo *memo, size_t limit)
{
    struct memo old = *memo;
    if (old.entries && old.count >= limit) {
        memset(old.entries, 0, (old.mask + 1) * sizeof *old.entries);
        memo->count = 0;
        return;
    }
    memo->mask = old.entries ? 2 * old.mask + 1 : 63;
    memo->entries = or_die(calloc(memo->mask + 1, sizeof *memo->entries));
    for (size_t i = 0; old.entries && i <= old.mask; i++)
        if (old.entries[i].key)
            *memo_slot(memo, old.entries[i].key) = old.entries[i];
    free(old.entries);
}

void memo_put(struct memo *memo, struct memo_entry entry, size_t limit)
{
    if (2 * memo->count >= memo->mask)
        make_room(memo, limit);
    struct memo_entry *slot = memo_slot(memo, entry.key);
    memo->count += slot->key == 0;
    *slot = entry;
}

void memo_free(struct memo *memo)
{
    free(memo->entries);
    *memo = (struct memo){0};
}
