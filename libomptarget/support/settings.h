/* Environment variables, read once when the runtime is first used. */
#ifndef FERRY_SUPPORT_SETTINGS_H
#define FERRY_SUPPORT_SETTINGS_H

#include "support/tuning.h"

enum offload_policy { OFFLOAD_DEFAULT, OFFLOAD_MANDATORY, OFFLOAD_DISABLED };

/* For the sizes and counts, 0 means not set unless a comment says otherwise. */
struct settings {
    enum offload_policy offload;
    uint64_t info;
    uint64_t device_debug;
    uint64_t largest_pooled_bytes; /* 0 turns pooling off */
    uint64_t pool_idle_bytes;      /* UINT64_MAX if not set */
    uint64_t stack_bytes;
    uint64_t heap_bytes;
    uint64_t dynamic_shared_bytes;
    uint64_t teams;
    uint64_t team_thread_limit;
    uint64_t short_loop_threads;
    bool reuse_teams;
    bool always_attach;
    struct tuning tuning;
};

/* Valid after settings_load, which device discovery calls. */
extern struct settings settings;

/* Reads the settings at its first call. Fails if a variable makes no sense, also one that a plugin
 * has asked for since. */
MUST_CHECK enum ferry_status settings_load(void);
/* For plugins. */
void settings_read_number(const char *name, uint64_t most, uint64_t *value);

/* Reads the environment into `result`, recording a failure for a bad value. */
MUST_CHECK enum ferry_status settings_parse(struct settings *result);

#endif
