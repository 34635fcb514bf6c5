/* libomp tells every caller that it is on the host. Device code gets these routines instead. */
#ifndef FERRY_PLUGINS_HOST_IDENTITY_H
#define FERRY_PLUGINS_HOST_IDENTITY_H

#include "image.h"

typedef int identity_routine(void);

/* What an image on the device should call for the import `name`, or NULL for the usual thing. */
identity_routine *identity_routine_for(const struct ferry_device *device, const char *name);

#endif
