/* The program's `requires` clauses, gathered from every translation unit. */
#ifndef FERRY_DEVICES_REQUIREMENTS_H
#define FERRY_DEVICES_REQUIREMENTS_H

#include "support/basics.h"
#include <omptarget.h>

/* Adds one unit's flag word to *program, which starts as OMP_REQ_UNDEFINED. */
MUST_CHECK enum ferry_status requirements_merge(int64_t *program, int64_t unit);

/* Fails, naming the clause, if the device cannot meet a requirement. */
MUST_CHECK enum ferry_status requirements_check(int64_t requirements,
                                                const struct ferry_device_info *device);

#endif
