/* The deferred work in a lane's queue, oldest first. Each construct of a chain is submitted behind
 * the one before, without waiting for it, and all are retired in that order when somebody asks. */
#ifndef FERRY_LAUNCH_BACKLOG_H
#define FERRY_LAUNCH_BACKLOG_H

#include "launch/lane.h"

/* False if the device has as many lanes with deferred work as it may. backlog_clear undoes it. */
bool backlog_begin(struct lane *lane);

/* Each adds an entry for the work just submitted. */
MUST_CHECK enum ferry_status backlog_add_construct(struct lane *lane, bool can_be_followed);
MUST_CHECK enum ferry_status backlog_add_routine(struct lane *lane, bool can_be_followed);

static inline bool backlog_is_open(const struct lane *lane)
{
    return lane->backlog.entries.data[lane->backlog.entries.count - 1].ticket != FERRY_TICKET_ALL;
}

/* FERRY_PENDING until the device has completed the entries before `end`. */
MUST_CHECK enum ferry_status backlog_poll(struct lane *lane, size_t end);

/* Retires those entries, which must be complete. */
MUST_CHECK enum ferry_status backlog_retire(struct lane *lane, size_t end);

/* Readies the lane for lane_release, once all its work is retired. */
void backlog_clear(struct lane *lane);

#endif
