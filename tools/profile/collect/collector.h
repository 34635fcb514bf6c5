/* Turns events into a profile. Its memory follows the program's source and live data, and does not
 * grow with the length of the run. */
#ifndef FERRY_PROFILE_COLLECTOR_H
#define FERRY_PROFILE_COLLECTOR_H

#include "profile/profile.h"
#include <stdio.h>

/* Starts the clock of `run`, which becomes the profile's. `trace` may be NULL. */
struct collector *collector_new(struct profile *profile, struct run run, FILE *trace);

void collector_add(struct collector *collector, const struct event *activity);
/* `text` ends with two NULs. */
void collector_add_text(struct collector *collector, const struct event *event, const char *text);

gboolean collector_first_process_left(const struct collector *collector);

/* Completes the profile and the trace, and frees the collector. */
void collector_finish(struct collector *collector);

#endif
