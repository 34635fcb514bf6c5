/* Follows what one process has allocated on its devices. */
#ifndef FERRY_PROFILE_MEMORY_H
#define FERRY_PROFILE_MEMORY_H

#include "profile/profile.h"

struct memory *memory_new(struct profile *profile, int rank, gboolean seeks_waste);
void memory_free(struct memory *memory);

void memory_add(struct memory *memory, const struct event *activity, struct row *row);

/* The process has exited in good order, so what it still holds is waste. */
void memory_report_exit(struct memory *memory);

#endif
