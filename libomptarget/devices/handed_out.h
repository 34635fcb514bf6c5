/* The address ranges that the pools of all devices have taken from their plugins. A pointer into
 * one is a device's pointer already, whatever host storage it happens to lie next to.
 *
 * The caller holds some device's lock, so no fork can come between. */
#ifndef FERRY_DEVICES_HANDED_OUT_H
#define FERRY_DEVICES_HANDED_OUT_H

#include "support/basics.h"
#include <stdatomic.h>

/* Counts additions and removals. Read with no lock, to trust an answer that was remembered. */
extern __attribute__((visibility("hidden"))) _Atomic uint64_t handed_out_changes;

/* False if the host is out of memory. */
MUST_CHECK bool handed_out_add(uintptr_t begin, uintptr_t end);
void handed_out_remove(uintptr_t end);

/* Whether `address` lies in such a range and `other` does not lie in the same one. */
bool handed_out_apart(uintptr_t address, uintptr_t other);

#endif
