/* Seeded random graphs of target and host tasks, on several devices and threads. The program also
 * does each step to a model as it creates the task, which is the serial run that all must agree
 * with.
 *
 * Arguments: the first seed, which also chooses the threads, and how many graphs. A third makes a
 * construct fail at that step. */
// flags: -fopenmp-version=51
// run: FERRY_HOST_DEVICES=2 0 6
// run: FERRY_HOST_DEVICES=2 21 3
// run: FERRY_HOST_DEVICES=2 42 4
// run: FERRY_HOST_DEVICES=2 63 3
// run: FERRY_HOST_DEVICES=2 FERRY_TUNING=spin_us=0,deferred_regions=2 101 2
// run: FERRY_HOST_DEVICES=2 LIBOMPTARGET_MEMORY_MANAGER_THRESHOLD=0 203 2
// run: FERRY_HOST_DEVICES=2 300 1 70
// status: 1
// stderr: 'present' modifier
// run: FERRY_HOST_DEVICES=2 301 1 90
// status: 1
// stderr: 'present' modifier
// run: FERRY_HOST_DEVICES=2 303 1 50
// status: 1
// stderr: 'present' modifier
#include "check.h"
#if __has_include("ferry_sim.h")
#include "ferry_sim.h"
#define IS_SIMULATED
#endif

enum { VARIABLES = 6, LENGTH = 24, STEPS = 150, THREADS = 3, ON_HOST = -1 };

struct variable {
    unsigned values[LENGTH];
    unsigned model[LENGTH]; /* of the newest copy */
    int device;             /* where it is mapped, or ON_HOST */
    int length;             /* of the section in use; a short one travels with its kernel */
    unsigned *block;        /* on device 0 */
    omp_depend_t order;
};

struct graph {
    unsigned long long random;
    int steps_left;
    struct variable variables[VARIABLES];
};

static int failing_step = -1;
static unsigned addend[LENGTH] = {1, 2, 3}; /* all threads map this */

static unsigned pick(struct graph *graph, unsigned choices)
{
    graph->random = graph->random * 6364136223846793005ULL + 1442695040888963407ULL;
    return (unsigned)(graph->random >> 33) % choices;
}

/* A variable that is mapped on `device`, if there is one. */
static struct variable *pick_beside(struct graph *graph, struct variable *first)
{
    struct variable *other = &graph->variables[pick(graph, VARIABLES)];
    return other->device == first->device ? other : first;
}

#pragma omp begin declare target
static void mix(unsigned *to, int length, const unsigned *from, unsigned salt)
{
    for (int i = 0; i < length; i++)
        to[i] = to[i] * 31 + from[0] + salt;
}
#pragma omp end declare target

static void run_region(struct graph *graph, struct variable *target, unsigned salt)
{
    struct variable *source = pick_beside(graph, target);
    unsigned *to = target->values, *from = source->values, *extra = addend;
    int length = target->length, is_resident = target->device != ON_HOST;
    int device = is_resident ? target->device : (int)pick(graph, omp_get_num_devices());
    int on_device = is_resident || pick(graph, 4);
    mix(target->model, length, source->model, salt);
    switch (pick(graph, 8)) {
    case 0:
#pragma omp target device(device) map(to[0 : length]) map(to : from[0 : 1]) depend(inout : to[0]) \
    depend(in : from[0])
        mix(to, length, from, salt);
        break;
    case 1:
#pragma omp target nowait device(device) map(to[0 : length]) \
    map(to : from[0 : 1], extra[0 : LENGTH]) depend(inout : to[0]) depend(in : from[0])
        mix(to, length, from, salt + extra[0] - 1);
        break;
    case 2:
#pragma omp target nowait device(on_device ? device : omp_get_initial_device()) \
    map(to[0 : length]) map(to : from[0 : 1]) depend(inout : to[0]) depend(in : from[0])
        mix(to, length, from, salt);
        break;
    default:
#pragma omp target nowait if (on_device) device(device) map(to[0 : length]) map(to : from[0 : 1]) \
    depend(inout : to[0]) depend(in : from[0])
        mix(to, length, from, salt);
    }
}

static void move(struct graph *graph, struct variable *variable)
{
    unsigned *p = variable->values;
    int length = variable->length, device = variable->device;
    if (device == ON_HOST) {
        variable->device = device = (int)pick(graph, omp_get_num_devices());
#pragma omp target enter data nowait device(device) map(to : p[0 : length]) depend(inout : p[0])
    } else if (pick(graph, 3) == 0) {
#pragma omp target enter data nowait device(device) map(to : p[0 : length]) depend(inout : p[0])
#pragma omp target exit data nowait device(device) map(from : p[0 : length]) depend(inout : p[0])
    } else {
        variable->device = ON_HOST;
#pragma omp target exit data nowait device(device) map(from : p[0 : length]) depend(inout : p[0])
    }
}

static void fetch(struct variable *variable)
{
    unsigned *p = variable->values;
#pragma omp target update nowait if (variable->device != ON_HOST) device(variable->device) \
    from(p[0 : variable->length]) depend(inout : p[0])
}

static void send(struct variable *variable)
{
    unsigned *p = variable->values;
#pragma omp target update nowait if (variable->device != ON_HOST) device(variable->device) \
    to(p[0 : variable->length]) depend(inout : p[0])
}

/* libomp reuses a finished task's storage through an allocator that ThreadSanitizer cannot see, so
 * filling in the next host task would look like a race with the last one's reads. */
#define CREATES_HOST_TASKS __attribute__((noinline, no_sanitize("thread")))

CREATES_HOST_TASKS static void run_host_task(struct graph *graph, struct variable *variable,
                                             unsigned salt)
{
    unsigned *p = variable->values, before = variable->model[0];
    int length = variable->length;
    fetch(variable);
    switch (pick(graph, 8)) {
    case 0:
#pragma omp task depend(in : p[0])
        CHECK_EQUAL(p[0], before);
        return;
    case 1: {
#pragma omp taskwait depend(in : p[0])
        CHECK_EQUAL(p[0], before);
        return;
    }
    case 2:
#pragma omp task depend(inout : omp_all_memory)
        mix(p, length, addend, salt);
        break;
    case 3:
#pragma omp task depend(depobj : variable->order) if (salt % 2)
        mix(p, length, addend, salt);
        break;
    case 4:
#pragma omp task depend(inout : p[0])
    {
#pragma omp target nowait if (0)
        mix(p, length, addend, salt);
#pragma omp taskwait
    } break;
    default:
#pragma omp task depend(inout : p[0])
        mix(p, length, addend, salt);
    }
    mix(variable->model, length, addend, salt);
    send(variable);
}

/* Additions may come in either order, but not at once. */
CREATES_HOST_TASKS static void add_in_any_order(struct variable *variable)
{
    unsigned *p = variable->values;
    if (variable->device != ON_HOST)
        return;
#pragma omp target nowait map(p[0 : 1]) depend(mutexinoutset : p[0])
    p[0] += 1;
#pragma omp task depend(mutexinoutset : p[0])
    p[0] += 2;
#pragma omp target nowait map(p[0 : 1]) depend(mutexinoutset : p[0])
    p[0] += 4;
    variable->model[0] += 7;
}

static void use_routines(struct variable *variable, unsigned salt)
{
    unsigned *p = variable->values, *block = variable->block;
    int host = omp_get_initial_device(), length = variable->length;
    size_t bytes = length * sizeof *p;
    omp_depend_t *order = &variable->order;
    fetch(variable);
    CHECK(omp_target_memset_async(block, 0, bytes, 0, 1, order) == block);
    CHECK(!omp_target_memcpy_async(block, p, bytes, sizeof variable->values, 0, 0, host, 1, order));
    CHECK(
        !omp_target_memcpy_async(block, block, bytes, 0, sizeof variable->values, 0, 0, 1, order));
#pragma omp target nowait device(0) is_device_ptr(block) depend(inout : p[0])
    mix(block, length, block, salt);
    CHECK(!omp_target_memcpy_async(p, block, bytes, 0, 0, host, 0, 1, order));
    mix(variable->model, length, variable->model, salt);
    send(variable);
}

static void check(const struct variable *variable)
{
    for (int i = 0; i < variable->length; i++)
        CHECK_EQUAL(variable->values[i], variable->model[i]);
}

/* The driver runs out of memory once, which the runtime must get over. */
static void refuse_an_allocation(struct graph *graph)
{
    unsigned skip = pick(graph, 3);
#ifdef IS_SIMULATED
    static _Atomic int has_refused;
    if (!has_refused++) {
        ferry_sim_fail("cuMemAlloc", 2, skip, 1);
        ferry_sim_fail("hsa_amd_memory_pool_allocate", 0x1008, skip, 1);
    }
#else
    (void)skip;
#endif
}

static void take_steps(struct graph *graph, int steps, int host_task_share);

static void take_step(struct graph *graph, int host_task_share)
{
    struct variable *variable = &graph->variables[pick(graph, VARIABLES)];
    unsigned salt = pick(graph, 1000), kind = pick(graph, 100), *p = variable->values;
    if (graph->steps_left-- == STEPS - failing_step) {
#pragma omp target nowait map(present, alloc : variable->model) depend(inout : p[0])
        variable->model[0]++;
    } else if (kind < (unsigned)host_task_share) {
        salt % 4 ? run_host_task(graph, variable, salt) : add_in_any_order(variable);
    } else if (kind < 70) {
        run_region(graph, variable, salt);
    } else if (kind < 85) {
        move(graph, variable);
    } else if (kind < 90) {
        use_routines(variable, salt);
    } else if (kind < 94) {
        fetch(variable);
#pragma omp taskwait depend(inout : p[0])
        check(variable);
    } else if (kind < 97) {
#pragma omp taskgroup
        {
            take_steps(graph, 4, host_task_share);
            fetch(variable);
#pragma omp target nowait depend(inout : p[0])
            {
            }
        }
        check(variable);
    } else if (kind < 99) {
        fetch(variable);
#pragma omp taskwait
        check(variable);
    } else {
        refuse_an_allocation(graph);
    }
}

static void take_steps(struct graph *graph, int steps, int host_task_share)
{
    for (int i = 0; i < steps && graph->steps_left > 0; i++)
        take_step(graph, host_task_share);
}

/* Leaves its last tasks unfinished. */
static struct graph *start_graph(unsigned long long seed)
{
    struct graph *graph = calloc(1, sizeof *graph);
    CHECK(graph);
    graph->random = seed;
    graph->steps_left = STEPS;
    for (struct variable *each = graph->variables; each < graph->variables + VARIABLES; each++) {
        each->device = ON_HOST;
        each->length = pick(graph, 2) ? LENGTH : 1 + (int)pick(graph, 3);
        each->block = omp_target_alloc(2 * sizeof each->values, 0);
        each->values[0] = each->model[0] = pick(graph, 1000);
        omp_depend_t *order = &each->order;
#pragma omp depobj(order[0]) depend(inout : each -> values[0])
    }
    take_steps(graph, STEPS, (int[]){0, 3, 20}[pick(graph, 3)]);
    for (struct variable *each = graph->variables; each < graph->variables + VARIABLES; each++)
        while (each->device != ON_HOST)
            move(graph, each);
    return graph;
}

static void end_graph(struct graph *graph)
{
    for (struct variable *each = graph->variables; each < graph->variables + VARIABLES; each++) {
        check(each);
        for (int device = 0; device < omp_get_num_devices(); device++)
            CHECK(!omp_target_is_present(each->values, device));
        omp_target_free(each->block, 0);
        omp_depend_t *order = &each->order;
#pragma omp depobj(order[0]) destroy
    }
    free(graph);
}

static void run_graph(size_t seed)
{
    struct graph *graph = start_graph(seed);
#pragma omp taskwait
    end_graph(graph);
}

/* Only barriers wait for these, the last of them that of the region. */
static void run_from_every_thread(size_t first, size_t end)
{
    struct graph *graphs[THREADS] = {0};
#pragma omp parallel num_threads(THREADS)
    for (size_t seed = first; seed < end; seed++) {
        int thread = omp_get_thread_num();
        if (seed > first) {
#pragma omp barrier
            end_graph(graphs[thread]);
        }
        graphs[thread] = start_graph(seed * THREADS + thread);
    }
    for (int i = 0; i < THREADS; i++)
        if (graphs[i])
            end_graph(graphs[i]);
}

/* A process has one parallel region, since with a tool attached Debian's libomp fails an assertion
 * at a `taskwait depend` in the second. */
static void run_graphs(size_t first, size_t end)
{
    struct graph *graph = NULL;
    if (first % 4 == 0) {
        for (size_t seed = first; seed < end; seed++)
            run_graph(seed);
    } else if (first % 4 == 1) {
        run_from_every_thread(first, end);
    } else if (first % 4 == 2) {
#pragma omp parallel num_threads(THREADS)
        for (size_t seed = first; seed < end; seed++) {
#pragma omp single
            graph = start_graph(seed);
#pragma omp single
            end_graph(graph);
        }
    } else {
#pragma omp parallel num_threads(2)
        for (size_t seed = first; seed < end; seed++)
            run_graph(seed * 2 + omp_get_thread_num());
    }
}

int main(int argc, char **argv)
{
    CHECK(argc >= 3 && omp_get_num_devices() > 0);
    size_t first = strtoul(argv[1], NULL, 10), count = strtoul(argv[2], NULL, 10);
    if (argc > 3)
        failing_step = (int)strtol(argv[3], NULL, 10);
    run_graphs(first, first + count);
    for (int device = 0; device < omp_get_num_devices(); device++)
        CHECK(!omp_target_is_present(addend, device));
}
