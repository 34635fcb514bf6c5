/* A faulting kernel never completes its signal; the runtime reports it from a thread of its own.
 * The first report is kept, and from then on every wait and submission in the process fails. */
#ifndef FERRY_PLUGINS_AMDGPU_FAULT_H
#define FERRY_PLUGINS_AMDGPU_FAULT_H

#include "amdgpu/driver.h"

/* Starts listening for memory faults, which are reported for the process, not for a queue. */
void fault_watch_system(void);

/* The error callback of every hardware queue. */
void fault_on_queue_error(hsa_status_t error, hsa_queue_t *queue, void *context);

void fault_record(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Counts the queues that have work in flight. With none, a fault is some other library's. */
void fault_note_busy_queues(int change);

/* Fails after a fault, and in a forked child. */
enum ferry_status fault_check(void);

/* False when the runtime must not be asked to destroy anything. After a memory fault, destroying a
 * queue waits for an error handler that has already left. */
bool fault_allows_cleanup(void);

#endif
