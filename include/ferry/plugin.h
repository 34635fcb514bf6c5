/* The interface between Ferry's core and a device plugin.
 *
 * A plugin is a shared object with one export, ferry_plugin_entry. It carries out single
 * operations; pooling, batching, staging, grid sizing, spinning and OMPT belong to the core.
 *
 * Any thread may call any operation at any time, but a queue is used by one thread at a time.
 * Outputs are written only on success. A plugin never prints or exits: it hands the cause of each
 * failure to ferry_services.fail, and the core decides whether the user sees it. */
#ifndef FERRY_PLUGIN_H
#define FERRY_PLUGIN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Changes only when existing fields change. New fields are appended, and show in struct_size. */
#define FERRY_PLUGIN_ABI_VERSION 1

enum ferry_status {
    FERRY_OK,
    FERRY_PENDING,       /* from a polling wait only; not a failure */
    FERRY_NOT_FOUND,     /* no such symbol; needs no message */
    FERRY_UNSUPPORTED,   /* no driver, or not possible on this device */
    FERRY_OUT_OF_MEMORY, /* the device stays usable, so the core may free memory and retry */
    FERRY_INVALID,       /* a bad image or argument */
    FERRY_DEVICE_ERROR,  /* a kernel faulted or the driver failed */
};

/* Each plugin defines these for itself. */
struct ferry_device;
struct ferry_image;
struct ferry_kernel;
struct ferry_queue;

enum ferry_job_flag {
    /* Threads are added if too few are free. Otherwise the job gets fewer members. */
    FERRY_JOB_EXACT = 1 << 0,
    /* Each member gets a thread of its own. Otherwise the caller, once it has done its part, also
     * does that of any worker that has yet to start. */
    FERRY_JOB_SIDE_BY_SIDE = 1 << 1,
    /* Too short to repay waking a thread. Its members do not wait for each other. */
    FERRY_JOB_BRIEF = 1 << 2,
};

/* Work for the process's shared worker threads. The caller is member 0. */
struct ferry_job {
    void (*run)(struct ferry_job *job, uint32_t member);
    uint32_t members; /* how many are wanted; before any starts, how many there are */
    uint32_t flags;   /* enum ferry_job_flag */
};

/* What the core lends to plugins. It stays valid for the life of the process. */
struct ferry_services {
    uint32_t struct_size;
    /* Records why the calling thread's current operation failed, and returns `status`. */
    enum ferry_status (*fail)(enum ferry_status status, const char *format, ...)
        __attribute__((format(printf, 2, 3)));
    /* memcpy that spreads a large block over idle cores. */
    void (*copy_host_bytes)(void *to, const void *from, size_t bytes);
    /* Reads a whole-number setting from the environment into *value, which it leaves alone if the
     * variable is not set. Anything but a number up to `most` ends the program with a message,
     * once the plugin has returned from `probe` or `open_device`. */
    void (*read_setting)(const char *name, uint64_t most, uint64_t *value);
    /* Returns when all members have. They run with the caller's floating-point modes. */
    void (*run_job)(struct ferry_job *job);
    /* How many members a job can have without two sharing a core. */
    uint32_t (*core_count)(void);
    /* For a loop that waits for another thread: spins at first, then yields, then sleeps. *waited
     * starts at zero. */
    void (*back_off)(uint64_t *waited);
    /* Says which region has crashed, from a signal handler. `origin` is that of its launch. */
    void (*report_crash)(const void *origin, const char *cause);
};

enum ferry_device_trait {
    /* Operations finish before they return, and copies take any host memory. The core then never
     * calls activate, mark or wait, and does not stage. */
    FERRY_DEVICE_IMMEDIATE = 1 << 0,
    /* Kernels can use any host address, as `requires unified_shared_memory` asks. */
    FERRY_DEVICE_SHARES_HOST_MEMORY = 1 << 1,
    /* Host and device addresses never collide, as `requires unified_address` asks. */
    FERRY_DEVICE_UNIFIED_ADDRESS = 1 << 2,
    /* Kernels run on a grid of teams and threads that the core chooses. */
    FERRY_DEVICE_GRID = 1 << 3,
};

struct ferry_device_info {
    char name[128];
    char architecture[64]; /* as --offload-arch spells it */
    char uid[64];          /* the same in every process on this machine */
    uint32_t traits;       /* enum ferry_device_trait */
    uint32_t alignment;    /* of every allocation; a power of two */
    uint64_t memory_bytes;
    /* The rest matters only with FERRY_DEVICE_GRID. */
    uint32_t compute_units;
    uint32_t warp_size;
    uint32_t max_threads_per_team;
    uint32_t max_teams;          /* in the first dimension */
    uint64_t max_threads_in_all; /* teams times threads in one dimension */
    uint64_t clock_hz;           /* of the counter behind omp_get_wtime in kernels */
};

struct ferry_image_match {
    uint32_t rank;         /* 0 if the device cannot run the image; the highest rank is loaded */
    char architecture[64]; /* what the image was built for; empty if it is another vendor's */
};

struct ferry_device_options {
    int32_t device_number; /* what omp_get_device_num returns there */
    bool unified_shared_memory;
    uint64_t stack_bytes; /* per thread; 0 for the default */
    uint64_t heap_bytes;  /* behind malloc in kernels; 0 for the default */
};

enum ferry_image_phase { FERRY_IMAGE_CONSTRUCTORS, FERRY_IMAGE_DESTRUCTORS };

struct ferry_kernel_info {
    uint32_t max_threads_per_team;
    uint32_t warp_size; /* a kernel may differ from its device's default */
};

enum ferry_memory_kind {
    FERRY_MEMORY_DEVICE,
    FERRY_MEMORY_PINNED,  /* host memory that this device's copies and kernels can reach */
    FERRY_MEMORY_MANAGED, /* one address, usable on the host and the device */
};

enum ferry_direction { FERRY_TO_DEVICE, FERRY_TO_HOST, FERRY_DEVICE_TO_DEVICE };

struct ferry_copy {
    void *to;
    const void *from;
    size_t bytes;
};

/* Rows of `row_bytes`. Index 0 steps over rows and index 1 over planes. Counts are at least 1;
 * where a count is above 1, its pitches are at least the extent of what they step over. */
struct ferry_strided_copy {
    void *to;
    const void *from;
    size_t row_bytes;
    size_t count[2];
    size_t to_pitch[2];
    size_t from_pitch[2];
};

/* Copies that do not depend on each other, so they may run in any order. None is empty. Unless the
 * device is immediate, their host side is from `allocate` or `lock_host`, or passed `is_pinned`. */
struct ferry_transfer {
    enum ferry_direction direction;
    /* With FERRY_DEVICE_TO_DEVICE, the device that owns `from`; the queue's device owns `to`. */
    struct ferry_device *source;
    const struct ferry_copy *copies;
    size_t copy_count;
    const struct ferry_strided_copy *strided;
    size_t strided_count;
};

struct ferry_launch {
    struct ferry_kernel *kernel;
    const uint64_t *arguments; /* one per kernel parameter */
    uint32_t argument_count;
    /* With FERRY_DEVICE_GRID, the grid; every dimension is at least 1. Otherwise the first of each
     * is the value of num_teams and of thread_limit, or 0. */
    uint32_t teams[3];
    uint32_t threads[3];
    uint32_t dynamic_shared_bytes;
    uint64_t trip_count; /* of the region's distribute loop, if that is all there is; else 0 */
    const void *origin;  /* for report_crash; may be NULL */
};

/* Stands for everything submitted to a queue so far, and needs no mark. */
#define FERRY_TICKET_ALL UINT64_MAX
/* The core asks only about a queue's latest this many tickets, and has waited for all others. */
#define FERRY_TICKET_WINDOW 256

enum ferry_wait_mode { FERRY_WAIT_POLL, FERRY_WAIT_SLEEP };

/* The handles of an OpenMP interop object. */
struct ferry_native_handles {
    int32_t runtime_id; /* omp_interop_fr_t */
    int32_t vendor_id;
    const char *runtime_name;
    const char *vendor_name;
    void *platform;
    void *device;
    void *context;
    void *queue;
};

/* An operation marked optional may be NULL. Lists passed to an operation are free for reuse once
 * it returns; the memory they point at is in use until the work completes. */
struct ferry_plugin {
    uint32_t abi_version;
    uint32_t struct_size;
    const char *name;

    /* Finds the devices without opening any. It may be called again, even concurrently, and must
     * hold no lock across dlopen. With no driver or device it says why, as FERRY_UNSUPPORTED. */
    enum ferry_status (*probe)(uint32_t *device_count);
    enum ferry_status (*describe)(uint32_t ordinal, struct ferry_device_info *info);
    /* Bytes may be unaligned or corrupt; a corrupt image of this vendor's is FERRY_INVALID. */
    enum ferry_status (*match_image)(uint32_t ordinal, const void *bytes, size_t size,
                                     struct ferry_image_match *match);

    /* Racing threads may each open one ordinal; all but one then close theirs. */
    enum ferry_status (*open_device)(uint32_t ordinal, const struct ferry_device_options *options,
                                     struct ferry_device **device);
    void (*close_device)(struct ferry_device *device);
    /* Optional. Called on a thread before it uses the device, again after user code has run or
     * another device was used there. Every operation below may rely on it. */
    enum ferry_status (*activate)(struct ferry_device *device);

    /* `bytes` is aligned for any type, is followed by a NUL, and is valid only during the call. */
    enum ferry_status (*load_image)(struct ferry_device *device, const void *bytes, size_t size,
                                    struct ferry_image **image);
    /* Optional. Runs the image's global constructors or destructors, if any, to completion. */
    enum ferry_status (*run_image_phase)(struct ferry_image *image, enum ferry_image_phase phase);
    /* Also ends the life of the image's kernels. */
    void (*unload_image)(struct ferry_image *image);
    enum ferry_status (*find_variable)(struct ferry_image *image, const char *name, void **address,
                                       size_t *size);
    enum ferry_status (*find_kernel)(struct ferry_image *image, const char *name,
                                     struct ferry_kernel **kernel, struct ferry_kernel_info *info);
    /* Optional. How many teams of this shape one compute unit holds at once. */
    enum ferry_status (*occupancy)(struct ferry_kernel *kernel, uint32_t threads,
                                   uint32_t dynamic_shared_bytes, uint32_t *teams);

    enum ferry_status (*allocate)(struct ferry_device *device, enum ferry_memory_kind kind,
                                  size_t bytes, void **address);
    /* The core releases memory only after the work that uses it has completed. */
    void (*release)(struct ferry_device *device, enum ferry_memory_kind kind, void *address,
                    size_t bytes);
    /* Optional, as a pair. Pins the user's memory; copies then name it by *view. */
    enum ferry_status (*lock_host)(struct ferry_device *device, void *address, size_t bytes,
                                   void **view);
    void (*unlock_host)(struct ferry_device *device, void *address);

    /* Work on one queue runs in the order submitted; different queues may overlap. */
    enum ferry_status (*create_queue)(struct ferry_device *device, struct ferry_queue **queue);
    void (*destroy_queue)(struct ferry_queue *queue);
    /* A copy between two devices may answer FERRY_UNSUPPORTED; it then goes through the host. */
    enum ferry_status (*copy)(struct ferry_queue *queue, const struct ferry_transfer *transfer);
    enum ferry_status (*fill)(struct ferry_queue *queue, void *address, uint8_t value,
                              size_t bytes);
    enum ferry_status (*launch)(struct ferry_queue *queue, const struct ferry_launch *launch);

    /* The next three are not needed by an immediate device. */

    /* Issues the queue's next ticket, counting from 1. It completes when all earlier work has. */
    enum ferry_status (*mark)(struct ferry_queue *queue, bool timed, uint64_t *ticket);
    /* FERRY_OK means the work's results, and its printed output, have reached the host. A poll
     * answers FERRY_PENDING instead of sleeping. A fault is an error in both modes. */
    enum ferry_status (*wait)(struct ferry_queue *queue, uint64_t ticket,
                              enum ferry_wait_mode mode);
    /* When a timed ticket completed, measured on the device and given on CLOCK_MONOTONIC. */
    enum ferry_status (*ticket_time)(struct ferry_queue *queue, uint64_t ticket, uint64_t *time_ns);

    /* Optional. `queue` may be NULL. Waiting for FERRY_TICKET_ALL also covers work that the user
     * submits through the native queue. */
    void (*native_handles)(struct ferry_device *device, struct ferry_queue *queue,
                           struct ferry_native_handles *handles);

    /* Optional. Where the image's address 0 is on the device, for tools that look up its code. */
    void *(*image_address)(struct ferry_image *image);

    /* Optional. True if the range is pinned, as by the program's own calls to the driver, so that
     * copies may name it as it is. */
    bool (*is_pinned)(struct ferry_device *device, const void *address, size_t bytes);

    /* Optional. The core is done with a block's contents but would like to use the block again.
     * True if the system can meanwhile take its memory for whoever runs short. */
    bool (*release_lazily)(struct ferry_device *device, enum ferry_memory_kind kind, void *address,
                           size_t bytes);

    /* Optional. True for ordinary host memory, which the driver knows nothing about. Under unified
     * shared memory a program may pass that as the device's, and the host then copies or fills. */
    bool (*is_unknown_memory)(const void *address);

    /* Optional. The file of the driver that `probe` loaded, or NULL. */
    const char *(*driver_file)(void);

    /* Optional, and for built-in plugins only. Called when an image for this plugin is registered,
     * which is before the program constructs its static objects. It must not start the driver. */
    void (*prepare_for_exit)(void);

    /* Optional. Later work on `queue` starts only when `leader`, another queue of the same device,
     * has completed the ticket. It does not wait. No other thread uses either queue during the
     * call. Without it, the host waits for the ticket. */
    enum ferry_status (*follow)(struct ferry_queue *queue, struct ferry_queue *leader,
                                uint64_t ticket);
};

/* May be called more than once. It must not touch a driver; that is for `probe`. */
__attribute__((visibility("default"))) const struct ferry_plugin *
ferry_plugin_entry(const struct ferry_services *services);

#ifdef __cplusplus
}
#endif
#endif
