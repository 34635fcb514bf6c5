/* The routines that fortran_names.c calls. omp.h is libomp's, and its types are not needed here. */
#ifndef FERRY_DEVICERTL_CPU_ROUTINES_H
#define FERRY_DEVICERTL_CPU_ROUTINES_H

#include <stdint.h>

int omp_get_ancestor_thread_num(int level);
int omp_get_team_size(int level);
void omp_set_num_threads(int threads);
void omp_set_dynamic(int dynamic);
void omp_set_nested(int nested);
void omp_set_max_active_levels(int levels);
void omp_set_default_device(int device);
void omp_set_schedule(uint32_t schedule, int chunk);

#endif
