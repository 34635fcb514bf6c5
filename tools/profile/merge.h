#ifndef FERRY_PROFILE_MERGE_H
#define FERRY_PROFILE_MERGE_H

#include "profile/profile.h"
#include <stdio.h>

/* One profile from the files of a job's ranks. Exits with a message if they do not belong together.
 * `paths` ends with NULL, and is sorted by rank. */
struct profile *merge_profiles(char **paths);

/* Whether the file is the trace that one of the merged runs wrote. */
gboolean merge_is_rank_trace(const struct profile *merged, const char *path);

/* Writes one trace of the same files, on the merged profile's clock. */
void merge_traces(struct profile *merged, char **paths, FILE *out);

#endif
