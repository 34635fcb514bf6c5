#include "tasks/shadows.h"

#include "support/diagnostics.h"
#include "tasks/events.h"
#include "tasks/libomp_entries.h"

struct shadow {
    struct job_reference job;
    struct batch *batch;
    omp_event_handle_t event;
    struct shadow *next;
};

/* Shadows that libomp has started within this thread's current call of it. NULL outside one. */
static _Thread_local struct shadow **started_shadows;

/* Lets the shadow's event be fulfilled once its job has ended. */
static void arm(struct shadow *shadow)
{
    struct scope *scope = shadow->batch->scope;
    lock_take(&scope->lock);
    struct job *job = job_if_unfinished(shadow->job);
    if (job) {
        *vector_push(&job->shadows) = shadow->event;
    } else {
        *vector_push(&scope->due_shadows) = shadow->event;
        scope->has_due_shadows = true;
    }
    COUNT_UP(&shadow->batch->unfinished, -1);
    lock_release(&scope->lock);
    free(shadow);
}

/* libomp still reads a task just after it has detached it, when fulfilling its event would free it.
 * So a shadow is armed only when the call that started it has returned. */
static int32_t start_shadow(int32_t thread, struct kmp_task *task)
{
    (void)thread;
    struct shadow *shadow = task_subject(task);
    if (started_shadows) {
        shadow->next = *started_shadows;
        *started_shadows = shadow;
    } else {
        arm(shadow);
    }
    return 0;
}

#define ARMING_SHADOWS(call)                                            \
    do {                                                                \
        struct shadow *started = NULL, **outer = started_shadows;       \
        started_shadows = &started;                                     \
        call;                                                           \
        started_shadows = outer;                                        \
        for (struct shadow * following; started; started = following) { \
            following = started->next;                                  \
            arm(started);                                               \
        }                                                               \
    } while (0)

/* The shadow must be counted in its batch already. */
static void create_shadow(const struct __tgt_ident *ident, int32_t thread, struct job_reference job,
                          struct batch *batch, struct kmp_dependence dependence)
{
    struct kmp_task *task = __kmpc_omp_task_alloc(
        ident, thread, KMP_TASK_TIED | KMP_TASK_UNQUEUED | KMP_TASK_DETACHABLE, sizeof *task,
        sizeof(void *), start_shadow);
    struct shadow *record = or_die(malloc(sizeof *record));
    *record =
        (struct shadow){job, batch, __kmpc_task_allow_completion_event(ident, thread, task), NULL};
    task_set_subject(task, record);
    event_own_task_follows(NULL);
    ARMING_SHADOWS(LIBOMP(__kmpc_omp_task_with_deps)(ident, thread, task, 1, &dependence, 0, NULL));
}

static void announce_job(struct scope *scope, int32_t thread, struct job_reference reference,
                         struct kmp_dependence dependence)
{
    if (!job_if_unfinished(reference))
        return;
    struct batch *batch = NULL;
    const struct __tgt_ident *ident = NULL;
    lock_take(&scope->lock);
    struct job *job = job_if_unfinished(reference);
    if (job) {
        job->is_wanted = true;
        batch = job->batch;
        ident = job->ident;
        COUNT_UP(&job->batch->unfinished, 1);
    }
    lock_release(&scope->lock);
    if (batch)
        create_shadow(ident, thread, reference, batch, dependence);
}

/* From here on libomp orders the tasks that name the address, target tasks included. */
static void announce_place(struct scope *scope, int32_t thread, struct place *place)
{
    struct kmp_dependence dependence = {(intptr_t)place->address, 1,
                                        KMP_DEPEND_IN | KMP_DEPEND_OUT};
    announce_job(scope, thread, place->writer, dependence);
    dependence.flags = KMP_DEPEND_IN;
    vector_each (reader, &place->readers)
        announce_job(scope, thread, *reader, dependence);
    place->writer.job = NULL;
    place->readers.count = 0;
}

void shadows_announce(struct scope *scope, int32_t thread, struct dependences dependences)
{
    for (const struct kmp_dependence *each = dependences.first; each < dependences.end; each++) {
        struct place *named = place_find(scope, (uintptr_t)each->address);
        if (unlikely(dependence_is_on_everything(each)))
            vector_each (place, &scope->places)
                announce_place(scope, thread, place);
        else if (named)
            announce_place(scope, thread, named);
        places_give_to_libomp(scope, each);
    }
}

void shadows_fulfil(omp_event_handle_t event)
{
    ARMING_SHADOWS(omp_fulfill_event(event));
}
