/* The cores that Ferry's own threads may use. libomp has read the affinity mask and the OpenMP
 * variables, and may since have bound the calling thread to one core, so the answers come from it.
 */
#ifndef FERRY_SUPPORT_CORES_H
#define FERRY_SUPPORT_CORES_H

#include "support/basics.h"
#include <pthread.h>
#include <stdatomic.h>

/* The size of the affinity mask, or OMP_NUM_THREADS, but at most OMP_THREAD_LIMIT. */
uint32_t cores_count(void);

/* Starts a thread with an OpenMP thread's stack. Only signals that it causes
 * itself reach it. Where the program binds its threads, `rank` chooses the place; 0 is for any. */
MUST_CHECK bool cores_start_thread(void *(*run)(void *), void *argument, uint32_t rank,
                                   pthread_t *thread);

/* How many of those threads libomp knows, and counts among its own. */
extern __attribute__((visibility("hidden"))) atomic_int cores_threads_in_libomp;

/* Lets such a thread use all the cores again. */
void cores_let_thread_roam(pthread_t thread);

/* Moves such a thread off one core, unless threads are bound or there is no other. */
void cores_keep_thread_off(pthread_t thread, int core);

#endif
