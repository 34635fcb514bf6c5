/* The stand-in for libhsa-runtime64.so.1. It keeps the promises of the HSA headers and makes no
 * others. Where they are silent on how a failure is reported, it does what ROCR does. */
#ifndef SIM_HSA_STANDIN_H
#define SIM_HSA_STANDIN_H

#include "engine/driver.h"
#include "engine/grid.h"

#include <string.h>

#pragma GCC visibility push(default)
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>
#pragma GCC visibility pop

#define CPU_BIT (UINT32_C(1) << 31)

enum {
    TICK_NS = 10, /* not 1, so that ticks cannot pass for nanoseconds */
    LDS_BYTES = 64 << 10,
    PAGE_BYTES = 4096,
    QUEUE_MIN_PACKETS = 64,
    QUEUE_MAX_PACKETS = 1 << 17,
    MAX_PRIVATE_BYTES = 131056, /* for each work-item */
};

enum pool_role { POOL_FINE, POOL_KERNARG, POOL_COARSE, POOL_GROUP, POOL_ROLES };

struct pool {
    struct agent *agent;
    enum pool_role role;
};

struct agent {
    struct sim_device *device; /* NULL for the CPU */
    uint32_t bit;
    uint32_t wave_size;
    char isa[96];
    struct pool pools[POOL_ROLES];
};

struct signal {
    struct sim_signal base;
    struct queue *doorbell_of;
    struct sim_wait wait;
    uint64_t stuck_since_ns;
    uint32_t handlers;
    hsa_amd_profiling_dispatch_time_t times; /* of the last packet or copy that it completed */
};

struct queue {
    hsa_queue_t public;
    struct agent *agent;
    void (*on_error)(hsa_status_t status, hsa_queue_t *source, void *data);
    void *error_data;
    uint64_t write_index;
    uint64_t rung_index;  /* one past the highest that the doorbell has named */
    uint64_t taken_index; /* packets below it have become work */
    bool profiling;
    bool halted;
    struct sim_queue work;
    struct sim_wait wait;
};

struct kernel_argument {
    char kind[40]; /* .value_kind */
    uint32_t offset;
    uint32_t size;
};

/* A symbol of an executable. A kernel's is also its kernel object. */
struct symbol {
    struct executable *executable;
    char *name;
    const struct sim_variable *variable;
    const struct sim_kernel *kernel;
    /* From the code object's metadata. */
    struct kernel_argument *arguments;
    uint32_t argument_count;
    uint32_t kernarg_bytes;
    uint32_t kernarg_alignment;
    uint32_t group_bytes;
    uint32_t private_bytes;
    uint32_t max_threads;
    uint32_t wave_size;
    bool uses_dynamic_stack;
    struct symbol *next;
};

struct executable {
    struct agent *agent;
    struct reader *reader;
    struct sim_module *module;
    char target[96];
    struct symbol *symbols;
    bool frozen;
};

/* A packet in flight. */
struct packet {
    struct sim_work work;
    struct queue *queue;
    uint64_t index;
    union {
        hsa_kernel_dispatch_packet_t dispatch;
        hsa_barrier_and_packet_t barrier;
    };
    hsa_status_t error; /* to report when its turn comes */
    struct sim_signal *waits[5];
    uint64_t start_ticks;
    /* Only for a kernel. */
    struct symbol *symbol;
    struct sim_grid *grid;
    char *kernargs; /* as they were at the doorbell */
    void **arguments;
};

#define CHECK(expression)                   \
    do {                                    \
        hsa_status_t status = (expression); \
        if (status != HSA_STATUS_SUCCESS)   \
            return status;                  \
    } while (0)
#define REFUSE(code, format, ...) \
    sim_refuse(HSA_STATUS_ERROR_##code, "%s: " format, __func__, ##__VA_ARGS__)
#define RUNTIME_CALL() \
    SIM_CALL();        \
    CHECK(runtime_check(__func__))
#define OBJECT(kind, value) sim_object_check(kind, (void *)(value).handle)
#define HANDLE(pointer) {(uint64_t)(uintptr_t)(pointer)}
/* A case of an information query, whose result goes to `value`. */
#define ANSWER(attribute, type, ...)                                               \
    case attribute:                                                                \
        memcpy(value, &(__typeof__(type)){__VA_ARGS__}, sizeof(__typeof__(type))); \
        return HSA_STATUS_SUCCESS
/* Runs the caller's callback without the lock. */
#define CALL_BACK(result, call) \
    do {                        \
        sim_unlock();           \
        (result) = (call);      \
        sim_lock();             \
    } while (0)

hsa_status_t runtime_check(const char *function);
uint64_t runtime_ticks(void);
/* Tells the handlers for system events. If none takes it, the process aborts, as under ROCR. */
void runtime_report_memory_fault(const struct agent *agent, uintptr_t address);

void agents_discover(void);
/* The CPU comes first. */
struct agent *agents_list(uint32_t *count);
struct agent *agent_of(hsa_agent_t handle);
bool agent_reaches(const struct agent *agent, const struct sim_region *region);
bool pool_holds_kernargs(const struct sim_region *region);

struct signal *signal_create(hsa_signal_value_t value);
void queue_ring(struct queue *queue, uint64_t index);

/* Fills in the executable's target and kernels. False if the metadata is missing or damaged. */
bool metadata_read(struct executable *executable);
struct symbol *symbol_create(struct executable *executable, const char *name);

/* Checks a dispatch packet and prepares its grid. Returns the error that the queue would raise. */
hsa_status_t dispatch_prepare(struct packet *packet, const void *slot);
enum sim_progress dispatch_run(struct packet *packet, enum sim_fault *fault, uintptr_t *address);
void dispatch_clean_up(struct packet *packet);

#endif
