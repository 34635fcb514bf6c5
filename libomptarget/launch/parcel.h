/* A region whose copies come to a few scalars makes none. They travel in a parcel of pinned memory,
 * which the kernel itself unpacks into device memory and packs again; see devicertl/parcel.c. */
#ifndef FERRY_LAUNCH_PARCEL_H
#define FERRY_LAUNCH_PARCEL_H

#include "launch/lane.h"

/* Takes the planned copies out of the lane's construct if they fit, and otherwise answers NULL. */
const struct parcel *parcel_pack(struct lane *lane, const struct ferry_launch *launch);

#endif
