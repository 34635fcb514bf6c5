#ifndef FERRY_PROFILE_ADVICE_H
#define FERRY_PROFILE_ADVICE_H

#include "profile/profile.h"

/* Drops the waste of a row that is chance rather than habit, and gives the rest its fix. */
void advice_conclude(struct row *row);

#endif
