#ifndef FERRY_PROFILE_OWN_READER_H
#define FERRY_PROFILE_OWN_READER_H

#include <stdbool.h>
#include <stddef.h>

/* For LIBOMPTARGET_PROFILE: starts a `ferry profile` that traces this process to `file`, and gets
 * the path of its channel. On failure the user has been told why. */
bool own_reader_start(const char *file, char *path, size_t path_size);

#endif
