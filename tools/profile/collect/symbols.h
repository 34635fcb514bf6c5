/* Source lines from code addresses, for calls that the compiler gives the runtime no place for. */
#ifndef FERRY_PROFILE_SYMBOLS_H
#define FERRY_PROFILE_SYMBOLS_H

#include "profile/profile.h"

/* Fills in as much of the file, function and line as the program or library at `path` tells. */
void symbols_locate(const char *path, uint64_t address, struct site *site);

#endif
