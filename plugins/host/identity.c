#include "identity.h"

#include <string.h>

/* A device's routine takes no argument, so each device needs a function of its own. */
static atomic_int device_numbers[MAX_HOST_DEVICES];

#define EIGHT(X, tens) \
    X(tens##0) X(tens##1) X(tens##2) X(tens##3) X(tens##4) X(tens##5) X(tens##6) X(tens##7)
/* Ordinals, in octal. */
#define EACH_ORDINAL(X) \
    EIGHT(X, 00)        \
    EIGHT(X, 01) EIGHT(X, 02) EIGHT(X, 03) EIGHT(X, 04) EIGHT(X, 05) EIGHT(X, 06) EIGHT(X, 07)

#define DEFINE_ROUTINE(ordinal)              \
    static int device_number_##ordinal(void) \
    {                                        \
        return device_numbers[ordinal];      \
    }
EACH_ORDINAL(DEFINE_ROUTINE)

#define NAME_ROUTINE(ordinal) device_number_##ordinal,
static identity_routine *const device_number_routines[MAX_HOST_DEVICES] = {
    EACH_ORDINAL(NAME_ROUTINE)};

static int is_initial_device(void)
{
    return false;
}

identity_routine *identity_routine_for(const struct ferry_device *device, const char *name)
{
    if (strcmp(name, "omp_is_initial_device") == 0)
        return is_initial_device;
    if (strcmp(name, "omp_get_device_num") != 0)
        return NULL;
    device_numbers[device->ordinal] = device->number;
    return device_number_routines[device->ordinal];
}
