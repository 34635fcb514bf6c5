/* Ferry's own scheduler for target tasks, which it calls jobs. docs/nowait.md gives the design.
 *
 * A job waits only for other jobs, never for a task of libomp's. So every job ends without any help
 * from the program's threads, and libomp's tasks may safely wait for jobs. */
#ifndef FERRY_TASKS_STATE_H
#define FERRY_TASKS_STATE_H

#include "launch/backlog.h"
#include "support/libomp.h"
#include "support/lock.h"
#include <ferry/processor.h>

enum job_state {
    JOB_BLOCKED,
    JOB_READY,
    JOB_RUNNING,
    JOB_ON_DEVICE, /* its function has returned, and its work is in a chain */
};

/* Job records are reused but never freed, so a stale reference can be told by its serial. */
struct job_reference {
    struct job *job;
    uint64_t serial;
};

struct job {
    struct scope *scope;
    struct job *next;        /* among the ready, the free, or those that are being filled in */
    _Atomic uint64_t serial; /* changes when the job ends */
    struct batch *batch;

    /* What the compiler sees. */
    struct kmp_task *task;
    size_t task_bytes; /* with its private variables */
    size_t task_capacity;
    const struct __tgt_ident *ident;
    int32_t flags; /* enum kmp_task_flag */
    int default_device;
    struct ferry_float_modes float_modes;
    uint64_t tool_data;

    uint8_t state;        /* enum job_state */
    bool is_wanted;       /* something waits for this job in particular */
    bool is_open;         /* its successors may go behind it on the device */
    bool involves_kernel; /* it is a region, or was submitted behind one */
    bool is_watched;      /* by a tool */
    uint32_t unfinished;  /* predecessors */
    uint32_t unsubmitted; /* those of them that are not open */
    struct chain *chain;
    size_t backlog_end; /* one past its entry in the chain's lane */
    VECTOR(struct job *) successors;
    VECTOR(struct job_reference) predecessors;
    VECTOR(omp_event_handle_t) shadows; /* see shadows.h */
};

/* Jobs whose work is in one lane's backlog, each behind the one before. */
struct chain {
    TAILQ_ENTRY(chain) link;
    struct lane *lane;
    struct device *device;
    bool is_held;              /* a thread is using the lane */
    VECTOR(struct job *) jobs; /* one for each entry of the backlog */
    size_t ended;
    uint64_t submitted_ns; /* when the last job was added */
};

/* The jobs that one sentinel stands for. See bridge.h. */
struct batch {
    struct scope *scope;
    struct batch *outer;
    int group_depth;          /* it takes new jobs while that of its scope is the same */
    atomic_size_t unfinished; /* jobs, and shadows that libomp has yet to start */
    uint64_t waited;          /* for back_off */
    uint64_t polled_ns;
};

/* What the `depend` clauses of jobs have said about one address. */
struct place {
    uintptr_t address;
    struct job_reference writer;
    VECTOR(struct job_reference) readers; /* since then */
};

enum { LIBOMP_FILTER_WORDS = 256 };

/* The jobs of one implicit task. Dependences hold only among these. Scopes are never freed. */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): it keeps threads' lines apart. */
struct scope {
    struct scope *next;          /* in the process */
    _Atomic(const void *) owner; /* stands for the thread; NULL once that has ended */

    /* Only the owner uses these. */
    struct scope *next_of_thread;
    const void *parent; /* stands for the implicit task */
    bool is_outermost;  /* outside all parallel regions */
    int group_depth;    /* of taskgroups, from wherever the scope began */
    struct job *spare_jobs;
    struct memo place_numbers; /* an address -> its index in `places` */
    VECTOR(struct place) places;
    size_t places_to_sweep_at;
    /* A set of hashes of the addresses that libomp's unfinished tasks may depend on. */
    bool is_filter_used;
    uint64_t libomp_filter[LIBOMP_FILTER_WORDS];

    /* The lock guards the rest, and the jobs. What is atomic is also read without it. */
    _Alignas(CACHE_LINE_BYTES) struct lock lock;
    struct job *first_ready;
    struct job *last_ready;
    struct job *free_jobs;
    struct batch *batches; /* the innermost first */
    atomic_uint batch_count;
    atomic_uint ready_count;
    atomic_uint running_count;
    atomic_uint chain_count;
    atomic_uint changes;         /* counts the jobs that are created or started */
    atomic_bool is_awaited;      /* its owner is in a taskwait */
    atomic_bool has_idle_helper; /* and is ready to run a job */
    atomic_bool has_due_shadows;
    VECTOR(omp_event_handle_t) due_shadows; /* of jobs that have ended, in that order */
    TAILQ_HEAD(, chain) chains;
    struct chain *spare_chain;
    struct memo followers; /* task functions last seen to offload to a GPU */

    /* Only the runner on standby uses these. */
    _Alignas(CACHE_LINE_BYTES) unsigned seen_changes;
    uint64_t seen_ns;        /* when `changes` last differed */
    uint64_t ready_since_ns; /* 0 if no job was ready at the last look */
};

/* For counters that only the lock's holder changes. */
#define COUNT_UP(counter, step)                                                                  \
    atomic_store_explicit(counter, atomic_load_explicit(counter, memory_order_relaxed) + (step), \
                          memory_order_relaxed)

static inline struct job_reference job_refer(struct job *job)
{
    return (struct job_reference){job, atomic_load_explicit(&job->serial, memory_order_relaxed)};
}

/* NULL if the job has ended. Without the lock, it may also end just afterwards. */
static inline struct job *job_if_unfinished(struct job_reference reference)
{
    struct job *job = reference.job;
    return job && atomic_load_explicit(&job->serial, memory_order_acquire) == reference.serial
               ? job
               : NULL;
}

#endif
