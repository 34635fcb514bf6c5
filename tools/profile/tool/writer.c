#include "profile/tool/writer.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { KEY_BITS = 13, KEY_SLOTS = 1 << KEY_BITS, FULL_WAIT_US = 200, PREFETCH_SLOTS = 16 };

static struct channel *channel;
static atomic_bool reader_is_gone;

/* Guarded by the channel's writer lock. */
static struct {
    uint32_t process; /* 0 until it has said hello */
    uint64_t next;    /* the slot to fill */
    uint64_t limit;   /* slots before this one are known to be free */
    size_t key_count;
    const void *keys[KEY_SLOTS]; /* those that the reader has been told about */
} writer;

/* A forked child shares the channel, as a process of its own. */
static void forget_parent(void)
{
    memset(&writer, 0, sizeof writer);
}

static struct channel *map_channel(const char *path)
{
    int fd = open(path, O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (fd < 0)
        return NULL;
    struct stat status;
    struct channel *mapped = MAP_FAILED;
    if (fstat(fd, &status) == 0 && status.st_size == sizeof *mapped)
        mapped = mmap(NULL, sizeof *mapped, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    if (mapped == MAP_FAILED)
        return NULL;
    if (strncmp(mapped->magic, CHANNEL_MAGIC, sizeof mapped->magic) == 0)
        return mapped;
    munmap(mapped, sizeof *mapped);
    return NULL;
}

const struct channel *writer_open(const char *path)
{
    channel = map_channel(path);
    if (channel)
        pthread_atfork(NULL, NULL, forget_parent);
    else
        fprintf(stderr,
                "ferry: %s is not profiled: `ferry profile` has ended, or is on another node or "
                "outside this container; put launchers first, as in `mpirun ferry profile "
                "PROGRAM`\n",
                program_invocation_short_name);
    return channel;
}

/* `status` is the result of locking `reader`, which only succeeds once the reader has gone. */
static bool notice_reader_gone(int status)
{
    if (status == EBUSY)
        return false;
    if (status == EOWNERDEAD)
        pthread_mutex_consistent(&channel->reader);
    pthread_mutex_unlock(&channel->reader);
    reader_is_gone = true;
    return true;
}

static void publish(void)
{
    atomic_store_explicit(&channel->written, writer.next, memory_order_release);
}

static __attribute__((cold, noinline)) bool wait_for_room(uint64_t slots)
{
    publish();
    while (!reader_is_gone) {
        writer.limit = atomic_load_explicit(&channel->read, memory_order_acquire) + CHANNEL_SLOTS;
        if (writer.next + slots <= writer.limit)
            return true;
        if (!notice_reader_gone(pthread_mutex_trylock(&channel->reader)))
            usleep(FULL_WAIT_US);
    }
    return false;
}

static bool has_room(uint64_t slots)
{
    return writer.next + slots <= writer.limit || wait_for_room(slots);
}

static struct event *next_slot(void)
{
    return &channel->slots[writer.next++ % CHANNEL_SLOTS];
}

struct event *writer_add(void)
{
    static struct event discarded;
    struct event *slot = has_room(1) ? next_slot() : &discarded;
    /* The reader's processor had these lines last. */
    __builtin_prefetch(&channel->slots[(writer.next + PREFETCH_SLOTS) % CHANNEL_SLOTS], 1);
    memset(slot, 0, sizeof *slot);
    slot->process = writer.process;
    return slot;
}

static __attribute__((cold, noinline)) void put_bytes(struct event event, const char *text,
                                                      size_t bytes)
{
    event.bytes = bytes;
    if (!has_room(1 + channel_text_slots(bytes)))
        return;
    event.process = writer.process;
    *next_slot() = event;
    for (size_t at = 0; at < bytes; at += sizeof event)
        memcpy(next_slot(), text + at, bytes - at < sizeof event ? bytes - at : sizeof event);
}

void writer_add_text(struct event event, const char *text)
{
    put_bytes(event, text, strnlen(text, CHANNEL_TEXT_BYTES));
}

bool writer_begin(void)
{
    if (atomic_load_explicit(&reader_is_gone, memory_order_relaxed))
        return false;
    int status = pthread_mutex_lock(&channel->writer);
    if (status == EOWNERDEAD) /* what that writer had not published is simply written over */
        pthread_mutex_consistent(&channel->writer);
    else if (status != 0) /* a signal handler has called exit while this thread was writing */
        return false;
    writer.next = atomic_load_explicit(&channel->written, memory_order_relaxed);
    if (!writer.process) {
        writer.process = ++channel->processes;
        writer_add_text((struct event){.kind = EVENT_HELLO, .thread = (uint32_t)getpid()},
                        program_invocation_short_name);
    }
    return true;
}

void writer_end(void)
{
    publish();
    pthread_mutex_unlock(&channel->writer);
}

/* Also notes the key. A crowded table starts afresh: telling the reader twice does no harm. */
static bool is_new(const void *key)
{
    size_t at = ((uintptr_t)key * 0x9e3779b97f4a7c15) >> (64 - KEY_BITS);
    for (; writer.keys[at]; at = (at + 1) % KEY_SLOTS)
        if (writer.keys[at] == key)
            return false;
    writer.keys[at] = key;
    if (++writer.key_count > KEY_SLOTS / 2) {
        memset(writer.keys, 0, sizeof writer.keys);
        writer.key_count = 0;
    }
    return true;
}

uint64_t writer_name(const char *name)
{
    if (name && is_new(name))
        writer_add_text((struct event){.kind = EVENT_NAME, .name = (uintptr_t)name}, name);
    return (uintptr_t)name;
}

uint64_t writer_place(const struct ferry_ompt_place *place)
{
    if (place && is_new(place)) {
        static char text[CHANNEL_TEXT_BYTES];
        int most = CHANNEL_TEXT_BYTES / 2 - 1;
        int bytes = snprintf(text, sizeof text, "%.*s%c%.*s", most, place->file, '\0', most,
                             place->function ? place->function : "");
        struct event event = {
            .kind = EVENT_PLACE, .place = (uintptr_t)place, .thread = place->line};
        put_bytes(event, text, (size_t)bytes);
    }
    return (uintptr_t)place;
}

static __attribute__((cold, noinline)) void define_code(const void *return_address)
{
    /* Unlike dladdr, this takes no lock that a library's constructor could be holding. */
    struct dl_find_object object;
    if (_dl_find_object((void *)return_address, &object) != 0)
        return;
    static char path[PATH_MAX];
    const struct link_map *file = object.dlfo_link_map;
    if (realpath(*file->l_name ? file->l_name : "/proc/self/exe", path))
        writer_add_text(
            (struct event){.kind = EVENT_CODE,
                           .place = (uintptr_t)return_address,
                           .host_address = (uintptr_t)return_address - 1 - file->l_addr},
            path);
}

uint64_t writer_code(const void *return_address)
{
    if (return_address && is_new(return_address))
        define_code(return_address);
    return (uintptr_t)return_address;
}

void writer_close(bool waits_for_reader)
{
    if (!writer.process || !writer_begin())
        return;
    writer_add()->kind = EVENT_GOODBYE;
    writer_end();
    if (waits_for_reader)
        notice_reader_gone(pthread_mutex_lock(&channel->reader));
}
