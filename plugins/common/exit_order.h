/* Moves a library's exit handlers to a time of the caller's choosing. */
#ifndef FERRY_PLUGINS_COMMON_EXIT_ORDER_H
#define FERRY_PLUGINS_COMMON_EXIT_ORDER_H

#include <stdbool.h>

/* From now on, what the library passes to atexit is kept here instead. `handle` is from dlopen with
 * RTLD_NOW. False if that cannot be arranged. */
bool exit_order_hold_handlers_of(void *handle);

/* Runs what has been kept, newest first. */
void exit_order_run_held(void);

#endif
