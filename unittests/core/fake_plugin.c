#include "fake_plugin.h"

#include <assert.h>
#include <dlfcn.h>
#include <ferry/strided.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define ADD(counter, change) __atomic_add_fetch(&fake.counter, change, __ATOMIC_RELAXED)
#define MAY_FAIL()                          \
    note_call(__func__);                    \
    if (ADD(calls, 1) == fake.failing_call) \
    return core->fail(fake.failure, "%s failed on demand", __func__)
#define OR_OUT_OF_MEMORY(succeeded) \
    if (!(succeeded))               \
    return core->fail(FERRY_OUT_OF_MEMORY, "the fake device is full"), FERRY_OUT_OF_MEMORY

typedef void kernel_function(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t);

struct ferry_device {
    uint32_t ordinal;
};

struct ferry_image {
    uint64_t variable;
    struct device_environment environment;
    struct kernel_configuration configuration;
};

/* A launch, a copy, a fill (no source) or a ticket. */
struct work {
    kernel_function *kernel;
    uint64_t arguments[6];
    struct ferry_strided_copy copy;
    uint8_t value;
    uint64_t ticket;
};

struct ferry_queue {
    struct ferry_device *device;
    struct work *work;
    size_t done, count, capacity;
    uint64_t issued, completed;
    unsigned polls;
};

static const struct ferry_services *_Atomic core;
static _Thread_local const struct ferry_device *active;
static _Thread_local struct fake_launch latest;

static pthread_mutex_t pinned_lock = PTHREAD_MUTEX_INITIALIZER;
static struct pinned_range {
    const char *begin, *end;
} pinned[256];

static void note_call(const char *operation)
{
    if (fake.during_call)
        fake.during_call(operation);
}

static bool is_immediate(void)
{
    return fake.device.traits & FERRY_DEVICE_IMMEDIATE;
}

/* Replaces the range that starts at `old`; NULL stands for a free place. */
static void replace_pinned(const void *old, const char *begin, size_t bytes)
{
    pthread_mutex_lock(&pinned_lock);
    size_t i = 0;
    while (pinned[i].begin != old) {
        i++;
        assert(i < sizeof pinned / sizeof *pinned);
    }
    pinned[i] = (struct pinned_range){begin, begin ? begin + bytes : NULL};
    pthread_mutex_unlock(&pinned_lock);
}

static bool is_pinned(const char *begin, size_t bytes)
{
    bool found = false;
    pthread_mutex_lock(&pinned_lock);
    for (size_t i = 0; !found && i < sizeof pinned / sizeof *pinned; i++)
        found = pinned[i].begin <= begin && begin + bytes <= pinned[i].end;
    pthread_mutex_unlock(&pinned_lock);
    return found;
}

static enum ferry_status probe(uint32_t *device_count)
{
    MAY_FAIL();
    *device_count = 2;
    return FERRY_OK;
}

static enum ferry_status describe(uint32_t ordinal, struct ferry_device_info *info)
{
    MAY_FAIL();
    *info = fake.device;
    snprintf(info->uid, sizeof info->uid, "fake-%u", ordinal);
    return FERRY_OK;
}

static enum ferry_status match_image(uint32_t ordinal, const void *bytes, size_t size,
                                     struct ferry_image_match *match)
{
    (void)ordinal;
    MAY_FAIL();
    bool is_ours = size == strlen(FAKE_IMAGE) && memcmp(bytes, FAKE_IMAGE, size) == 0;
    *match = is_ours ? (struct ferry_image_match){1, "fake"} : (struct ferry_image_match){0};
    return FERRY_OK;
}

static enum ferry_status open_device(uint32_t ordinal, const struct ferry_device_options *options,
                                     struct ferry_device **device)
{
    (void)options;
    static struct ferry_device devices[] = {{0}, {1}};
    MAY_FAIL();
    *device = &devices[ordinal];
    return FERRY_OK;
}

static void close_device(struct ferry_device *device)
{
    (void)device;
}

static enum ferry_status activate(struct ferry_device *device)
{
    assert(!is_immediate());
    MAY_FAIL();
    active = device;
    return FERRY_OK;
}

static enum ferry_status load_image(struct ferry_device *device, const void *bytes, size_t size,
                                    struct ferry_image **result)
{
    assert((is_immediate() || device == active) && ((const char *)bytes)[size] == '\0');
    MAY_FAIL();
    struct ferry_image *image = malloc(sizeof *image);
    OR_OUT_OF_MEMORY(image);
    *image = (struct ferry_image){.variable = 7, .configuration = fake.configuration};
    ADD(live_objects, 1);
    *result = image;
    return FERRY_OK;
}

static enum ferry_status run_image_phase(struct ferry_image *image, enum ferry_image_phase phase)
{
    (void)image, (void)phase;
    MAY_FAIL();
    return FERRY_OK;
}

static void unload_image(struct ferry_image *image)
{
    ADD(live_objects, -1);
    free(image);
}

static enum ferry_status find_variable(struct ferry_image *image, const char *name, void **address,
                                       size_t *size)
{
    MAY_FAIL();
#define FOUND(field) (*address = &image->field, *size = sizeof image->field, FERRY_OK)
    if (strcmp(name, "variable") == 0 || strcmp(name, DEVICE_RUNTIME_MARKER) == 0)
        return FOUND(variable);
    if (strcmp(name, DEVICE_ENVIRONMENT_SYMBOL) == 0)
        return FOUND(environment);
    if (strstr(name, KERNEL_ENVIRONMENT_SUFFIX) && image->configuration.mode)
        return FOUND(configuration);
    return FERRY_NOT_FOUND;
}

static enum ferry_status find_kernel(struct ferry_image *image, const char *name,
                                     struct ferry_kernel **kernel, struct ferry_kernel_info *info)
{
    (void)image;
    MAY_FAIL();
    void *function = dlsym(RTLD_DEFAULT, name);
    if (!function)
        return FERRY_NOT_FOUND;
    *kernel = function;
    *info = (struct ferry_kernel_info){fake.device.max_threads_per_team, fake.device.warp_size};
    return FERRY_OK;
}

static enum ferry_status occupancy(struct ferry_kernel *kernel, uint32_t threads,
                                   uint32_t dynamic_shared_bytes, uint32_t *teams)
{
    (void)kernel, (void)dynamic_shared_bytes;
    MAY_FAIL();
    *teams = 1024 / threads;
    return FERRY_OK;
}

static enum ferry_status allocate(struct ferry_device *device, enum ferry_memory_kind kind,
                                  size_t bytes, void **address)
{
    assert((is_immediate() || device == active) && bytes > 0);
    MAY_FAIL();
    void *block = ADD(live_bytes, 0) + bytes <= fake.device.memory_bytes ? malloc(bytes) : NULL;
    OR_OUT_OF_MEMORY(block);
    if (kind == FERRY_MEMORY_PINNED)
        replace_pinned(NULL, block, bytes);
    ADD(allocations, 1), ADD(live_objects, 1), ADD(live_bytes, bytes);
    *address = block;
    return FERRY_OK;
}

static void release(struct ferry_device *device, enum ferry_memory_kind kind, void *address,
                    size_t bytes)
{
    note_call(__func__);
    assert(is_immediate() || device == active);
    if (kind == FERRY_MEMORY_PINNED)
        replace_pinned(address, NULL, 0);
    ADD(live_objects, -1), ADD(live_bytes, -bytes);
    free(address);
}

static enum ferry_status lock_host(struct ferry_device *device, void *address, size_t bytes,
                                   void **view)
{
    (void)device;
    MAY_FAIL();
    replace_pinned(NULL, address, bytes);
    ADD(live_objects, 1);
    *view = address;
    return FERRY_OK;
}

static void unlock_host(struct ferry_device *device, void *address)
{
    note_call(__func__);
    (void)device;
    replace_pinned(address, NULL, 0);
    ADD(live_objects, -1);
}

static enum ferry_status create_queue(struct ferry_device *device, struct ferry_queue **result)
{
    MAY_FAIL();
    struct ferry_queue *queue = calloc(1, sizeof *queue);
    OR_OUT_OF_MEMORY(queue);
    queue->device = device;
    ADD(live_objects, 1);
    *result = queue;
    return FERRY_OK;
}

static void destroy_queue(struct ferry_queue *queue)
{
    assert(queue->count == 0);
    ADD(live_objects, -1);
    free(queue->work);
    free(queue);
}

static void carry_out(struct ferry_queue *queue, uint64_t ticket)
{
    while (queue->done < queue->count && queue->completed < ticket) {
        const struct work *work = &queue->work[queue->done++];
        const uint64_t *a = work->arguments;
        if (work->ticket)
            queue->completed = work->ticket;
        else if (work->kernel)
            work->kernel(a[0], a[1], a[2], a[3], a[4], a[5]);
        else if (work->copy.from)
            ferry_copy_strided(&work->copy);
        else
            memset(work->copy.to, work->value, work->copy.row_bytes);
    }
    if (queue->done == queue->count)
        queue->done = queue->count = 0;
}

static enum ferry_status submit(struct ferry_queue *queue, struct work work)
{
    assert(is_immediate() || queue->device == active);
    if (queue->count == queue->capacity) {
        struct work *larger = realloc(queue->work, (2 * queue->capacity + 16) * sizeof work);
        OR_OUT_OF_MEMORY(larger);
        queue->work = larger;
        queue->capacity = 2 * queue->capacity + 16;
    }
    queue->work[queue->count++] = work;
    if (is_immediate())
        carry_out(queue, FERRY_TICKET_ALL);
    return FERRY_OK;
}

static enum ferry_status submit_copy(struct ferry_queue *queue, enum ferry_direction direction,
                                     struct ferry_strided_copy copy)
{
    size_t bytes = copy.row_bytes * copy.count[0] * copy.count[1];
    assert(bytes > 0);
    assert(is_immediate() || direction == FERRY_DEVICE_TO_DEVICE ||
           is_pinned(direction == FERRY_TO_HOST ? copy.to : copy.from, bytes));
    ADD(copies, 1);
    return submit(queue, (struct work){.copy = copy});
}

/* Backwards, since the copies of one list may run in any order. */
static enum ferry_status copy(struct ferry_queue *queue, const struct ferry_transfer *transfer)
{
    MAY_FAIL();
    if (transfer->direction == FERRY_DEVICE_TO_DEVICE && transfer->source != queue->device)
        return FERRY_UNSUPPORTED;
    enum ferry_status status = FERRY_OK;
    for (size_t i = transfer->strided_count; status == FERRY_OK && i-- > 0;)
        status = submit_copy(queue, transfer->direction, transfer->strided[i]);
    for (size_t i = transfer->copy_count; status == FERRY_OK && i-- > 0;) {
        const struct ferry_copy *row = &transfer->copies[i];
        status = submit_copy(
            queue, transfer->direction,
            (struct ferry_strided_copy){row->to, row->from, row->bytes, {1, 1}, {0}, {0}});
    }
    return status;
}

static enum ferry_status fill(struct ferry_queue *queue, void *address, uint8_t value, size_t bytes)
{
    MAY_FAIL();
    return submit(queue,
                  (struct work){.copy = {.to = address, .row_bytes = bytes}, .value = value});
}

static enum ferry_status launch(struct ferry_queue *queue, const struct ferry_launch *request)
{
    MAY_FAIL();
    latest = (struct fake_launch){.launch = *request};
    for (size_t i = 0; i < request->argument_count && i < 6; i++)
        latest.arguments[i] = request->arguments[i];
    struct work work = {.kernel = (kernel_function *)request->kernel};
    memcpy(work.arguments, latest.arguments, sizeof work.arguments);
    ADD(launches, 1);
    return submit(queue, work);
}

static enum ferry_status mark(struct ferry_queue *queue, bool timed, uint64_t *ticket)
{
    (void)timed;
    assert(!is_immediate());
    MAY_FAIL();
    *ticket = ++queue->issued;
    return submit(queue, (struct work){.ticket = *ticket});
}

static enum ferry_status wait_for(struct ferry_queue *queue, uint64_t ticket,
                                  enum ferry_wait_mode mode)
{
    assert(!is_immediate() && queue->device == active);
    assert(ticket == FERRY_TICKET_ALL || queue->issued - ticket < FERRY_TICKET_WINDOW);
    if (mode == FERRY_WAIT_POLL &&
        (++queue->polls % 2 || __atomic_load_n(&fake.stalled, __ATOMIC_RELAXED)))
        return FERRY_PENDING;
    carry_out(queue, ticket);
    ADD(waits, 1);
    MAY_FAIL();
    return FERRY_OK;
}

static enum ferry_status ticket_time(struct ferry_queue *queue, uint64_t ticket, uint64_t *time_ns)
{
    assert(ticket <= queue->completed);
    *time_ns = ticket;
    return FERRY_OK;
}

struct fake fake = {
    .table = {.abi_version = FERRY_PLUGIN_ABI_VERSION,
              .struct_size = sizeof fake.table,
              .name = "fake",
              .probe = probe,
              .describe = describe,
              .match_image = match_image,
              .open_device = open_device,
              .close_device = close_device,
              .activate = activate,
              .load_image = load_image,
              .run_image_phase = run_image_phase,
              .unload_image = unload_image,
              .find_variable = find_variable,
              .find_kernel = find_kernel,
              .occupancy = occupancy,
              .allocate = allocate,
              .release = release,
              .lock_host = lock_host,
              .unlock_host = unlock_host,
              .create_queue = create_queue,
              .destroy_queue = destroy_queue,
              .copy = copy,
              .fill = fill,
              .launch = launch,
              .mark = mark,
              .wait = wait_for,
              .ticket_time = ticket_time},
    .device = {.name = "the fake device",
               .architecture = "fake",
               .traits = FERRY_DEVICE_GRID,
               .alignment = 16,
               .memory_bytes = UINT64_C(4) << 30,
               .compute_units = 10,
               .warp_size = 32,
               .max_threads_per_team = 1024,
               .max_teams = 1 << 20,
               .max_threads_in_all = UINT32_MAX},
    .failure = FERRY_DEVICE_ERROR,
};

const struct fake_launch *fake_latest_launch(void)
{
    return &latest;
}

const struct ferry_plugin *ferry_plugin_entry(const struct ferry_services *services)
{
    core = services;
    return &fake.table;
}
