/* From the keys in one process's events to the profile's rows. */
#ifndef FERRY_PROFILE_SITES_H
#define FERRY_PROFILE_SITES_H

#include "profile/profile.h"

struct sites *sites_new(struct profile *profile);
void sites_free(struct sites *sites);

/* Takes an EVENT_NAME, EVENT_PLACE or EVENT_CODE. */
void sites_define(struct sites *sites, const struct event *event, const char *text);
struct row *sites_row(struct sites *sites, const struct event *activity);

#endif
