/* Puts one process's events on tracks, of the trace and of the profile's timeline. */
#ifndef FERRY_PROFILE_TRACKS_H
#define FERRY_PROFILE_TRACKS_H

#include "profile/trace.h"

/* Shared by all processes. */
struct track_sink {
    struct profile *profile;
    struct trace *trace; /* may be NULL */
    uint64_t zero_ns;
    guint last_id;
};

struct tracks *tracks_new(struct track_sink *sink, guint process, const char *process_name);
void tracks_free(struct tracks *tracks);
void tracks_add(struct tracks *tracks, const struct event *activity, const struct row *row);

#endif
