/* Complaints, handles and settings. */
#include "driver.h"
#include "ferry_sim.h"

#include <fnmatch.h>
#include <search.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

struct object {
    const char *kind;
    max_align_t contents[];
};

struct census {
    const char *pattern;
    uint64_t count;
};

static char complaint[4096];
static void *objects; /* a search tree */

static void complain(const char *format, va_list arguments)
{
    vsnprintf(complaint, sizeof complaint, format, arguments);
    fprintf(stderr, "ferry-sim: %s\n", complaint);
}

int sim_refuse(int code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    complain(format, arguments);
    va_end(arguments);
    return code;
}

void sim_violation(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    complain(format, arguments);
    va_end(arguments);
    abort();
}

const char *ferry_sim_last_complaint(void)
{
    return complaint;
}

void *sim_allocate(size_t bytes)
{
    void *memory = calloc(1, bytes ? bytes : 1);
    if (!memory)
        sim_violation("the host has no room for %zu bytes", bytes);
    return memory;
}

static int object_compare(const void *left, const void *right)
{
    return ((uintptr_t)left > (uintptr_t)right) - ((uintptr_t)left < (uintptr_t)right);
}

static struct object *object_behind(const void *handle)
{
    return (struct object *)((uintptr_t)handle - offsetof(struct object, contents));
}

void *sim_object_create(const char *kind, size_t bytes)
{
    struct object *object = sim_allocate(sizeof *object + bytes);
    object->kind = kind;
    tsearch(object, &objects, object_compare);
    return object->contents;
}

void *sim_object_check(const char *kind, const void *handle)
{
    struct object *object = object_behind(handle);
    if (!tfind(object, &objects, object_compare) || strcmp(object->kind, kind) != 0)
        sim_violation("%p is not a live %s", handle, kind);
    return object->contents;
}

void sim_object_destroy(void *handle)
{
    struct object *object = object_behind(handle);
    tdelete(object, &objects, object_compare);
    free(object);
}

static void census_visit(const void *node, VISIT visit, void *data)
{
    struct census *census = data;
    const struct object *object = *(struct object *const *)node;
    if ((visit == postorder || visit == leaf) && fnmatch(census->pattern, object->kind, 0) == 0)
        census->count++;
}

uint64_t ferry_sim_live(const char *pattern)
{
    struct census census = {pattern, 0};
    sim_lock();
    twalk_r(objects, census_visit, &census);
    sim_unlock();
    return census.count;
}

uint64_t sim_setting(const char *name, uint64_t fallback)
{
    static const char units[] = "KkMmGg";
    const char *text = getenv(name);
    if (!text || !*text)
        return fallback;
    char *end;
    uint64_t value = strtoull(text, &end, 10);
    const char *unit = strlen(end) == 1 ? strchr(units, *end) : NULL;
    if (end == text || (*end && !unit))
        sim_violation("%s is \"%s\", not a whole number such as 3 or 64M", name, text);
    return unit ? value << 10 * ((unit - units) / 2 + 1) : value;
}

uint64_t sim_patience_ns(void)
{
    return sim_setting("FERRY_SIM_PATIENCE_MS", 5000) * 1000000;
}

uint64_t sim_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

uint32_t sim_random(uint32_t bound)
{
    static struct random_data generator;
    static char state[64];
    if (!generator.state)
        initstate_r((unsigned)sim_setting("FERRY_SIM_SEED", 1), state, sizeof state, &generator);
    int32_t value;
    random_r(&generator, &value);
    return (uint32_t)((uint64_t)value * bound >> 31);
}
