/* From `depend` clauses to the earlier jobs that they name. Only a scope's owner calls these.
 *
 * `mutexinoutset` and `inoutset` count as `inout`, which runs such jobs in the order of their
 * creation. That is one of the orders that they allow. */
#ifndef FERRY_TASKS_PLACES_H
#define FERRY_TASKS_PLACES_H

#include "tasks/state.h"

struct dependences {
    const struct kmp_dependence *first;
    const struct kmp_dependence *end;
};

static inline bool dependence_writes(const struct kmp_dependence *dependence)
{
    return dependence->flags != KMP_DEPEND_IN;
}

static inline bool dependence_is_on_everything(const struct kmp_dependence *dependence)
{
    return (dependence->flags & KMP_DEPEND_ALL_MEMORY) || dependence->address == -1;
}

/* NULL if no job has named the address. */
struct place *place_find(const struct scope *scope, uintptr_t address);

/* Visits the jobs that a task with this dependence must follow. Some may have ended. */
typedef void job_visitor(void *context, struct job_reference job);
void places_visit_conflicts(const struct scope *scope, const struct kmp_dependence *dependence,
                            job_visitor *visit, void *context);

/* Records one of a new job's dependences, which is not on everything. */
void places_claim(struct job *job, const struct kmp_dependence *dependence);

/* Whether a task of libomp's may have to come before a task with these dependences. */
bool places_concern_libomp(const struct scope *scope, struct dependences dependences);
void places_give_to_libomp(struct scope *scope, const struct kmp_dependence *dependence);
/* For when all of libomp's tasks in the scope are about to be waited for. */
void places_take_back(struct scope *scope);

#endif
