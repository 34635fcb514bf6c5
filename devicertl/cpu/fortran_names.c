/* Fortran that does not use omp_lib adds an underscore to a routine's name, and passes its
 * arguments by reference. For the routines that are not here, that makes no difference beyond the
 * name. */
#include "routines.h"

#define SETTER(name)               \
    void name##_(const int *value) \
    {                              \
        name(*value);              \
    }
SETTER(omp_set_num_threads)
SETTER(omp_set_dynamic)
SETTER(omp_set_nested)
SETTER(omp_set_max_active_levels)
SETTER(omp_set_default_device)

int omp_get_ancestor_thread_num_(const int *level)
{
    return omp_get_ancestor_thread_num(*level);
}

int omp_get_team_size_(const int *level)
{
    return omp_get_team_size(*level);
}

void omp_set_schedule_(const uint32_t *schedule, const int *chunk)
{
    omp_set_schedule(*schedule, *chunk);
}
