#include "devices/handed_out.h"

#include "support/index.h"
#include <pthread.h>

_Atomic uint64_t handed_out_changes;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct index ranges; /* end -> begin */

bool handed_out_add(uintptr_t begin, uintptr_t end)
{
    pthread_mutex_lock(&lock);
    bool is_added = index_find(&ranges, end) || index_try_insert(&ranges, end, (void *)begin);
    atomic_fetch_add_explicit(&handed_out_changes, 1, memory_order_relaxed);
    pthread_mutex_unlock(&lock);
    return is_added;
}

void handed_out_remove(uintptr_t end)
{
    pthread_mutex_lock(&lock);
    if (index_find(&ranges, end))
        index_erase(&ranges, end);
    atomic_fetch_add_explicit(&handed_out_changes, 1, memory_order_relaxed);
    pthread_mutex_unlock(&lock);
}

bool handed_out_apart(uintptr_t address, uintptr_t other)
{
    struct index_entry range;
    pthread_mutex_lock(&lock);
    struct index_cursor cursor = index_seek_from(&ranges, address + 1);
    bool is_within = index_next(&cursor, &range) && (uintptr_t)range.value <= address;
    pthread_mutex_unlock(&lock);
    return is_within && (other < (uintptr_t)range.value || other >= range.key);
}
