/* Charges each needless operation of one process to its row, under one kind of waste. */
#ifndef FERRY_PROFILE_WASTE_H
#define FERRY_PROFILE_WASTE_H

#include "profile/profile.h"

/* What a piece of host storage has been through, which decides the directive that it needs. */
enum usage {
    USAGE_UPLOADED = 1 << 0,
    USAGE_DEVICE_WRITES = 1 << 1, /* a download brought something new */
    USAGE_HOST_WRITES = 1 << 2,   /* an upload after the first copy brought something new */
    USAGE_REMAPPED = 1 << 3,
    USAGE_HOST_COPIES = 1 << 4, /* an upload held what was downloaded into other storage */

};

struct allocation {
    struct event event;
    struct row *row;
    gboolean is_repeat;
};

struct waste *waste_new(void);
void waste_free(struct waste *waste);

void waste_on_allocate(struct waste *waste, struct allocation *allocation);
void waste_on_delete(struct waste *waste, const struct allocation *allocation, uint64_t ns);
/* Takes every other activity. */
void waste_on_activity(struct waste *waste, const struct event *event, struct row *row);
void waste_on_exit(struct waste *waste);

#endif
