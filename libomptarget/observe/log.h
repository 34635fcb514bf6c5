/* The LIBOMPTARGET_INFO log's side of the events that the layers below raise. */
#ifndef FERRY_OBSERVE_LOG_H
#define FERRY_OBSERVE_LOG_H

#include "launch/events.h"

/* Makes the log an observer if the settings, which must be loaded, ask for it. */
void log_apply_setting(void);

COLD void log_construct_begin(const struct construct *construct);
COLD void log_items_located(const struct construct *construct);
COLD void log_mappings_created(const struct construct *construct);
COLD void log_mappings_removed(const struct construct *construct);
COLD void log_copies(const struct construct *construct, const struct copy_group *group);
COLD void log_launch(const struct construct *construct, const struct kernel *kernel,
                     const struct ferry_launch *launch);
COLD void log_table(struct device *device);
COLD void log_failure(struct device *device);

#endif
