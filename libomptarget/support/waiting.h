/* How one thread waits for another. */
#ifndef FERRY_SUPPORT_WAITING_H
#define FERRY_SUPPORT_WAITING_H

#include "support/basics.h"
#include <stdatomic.h>

/* One round of a wait. It spins for a few microseconds, and then offers its core to other threads,
 * such as libomp's or another process's. False, at once, when the wait has lasted `most_us`.
 * *waited starts at zero. */
bool spin_briefly(uint64_t *waited, uint64_t most_us);

/* The same for a wait that nobody will end with a wake-up. After `spin_us` it goes on with naps,
 * each a small part of the time waited so far. */
void back_off(uint64_t *waited);

/* Sleeps while the word has this value, or until woken. It may also return early. */
void sleep_on(_Atomic uint32_t *word, uint32_t value);
void wake_all(_Atomic uint32_t *word);

#endif
