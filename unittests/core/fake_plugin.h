/* A plugin for testing the core. It does no work until it is waited for, counts calls, fails on
 * demand, and aborts if the core breaks the contract in <ferry/plugin.h>. Tests link it as well as
 * naming it in FERRY_PLUGIN_PATH, and change `fake` before the core first looks. */
#ifndef FERRY_UNITTESTS_CORE_FAKE_PLUGIN_H
#define FERRY_UNITTESTS_CORE_FAKE_PLUGIN_H

#include "devicertl/environment.h"
#include <ferry/plugin.h>

#ifdef __cplusplus
extern "C" {
#endif

#define FAKE_IMAGE "an image for the fake plugin"

struct fake {
    struct ferry_plugin table;
    struct ferry_device_info device;           /* there are two like this */
    struct kernel_configuration configuration; /* of every kernel; with mode 0 they are bare */
    uint64_t failing_call;                     /* the value of `calls` that fails; 0 for none */
    enum ferry_status failure;
    void (*during_call)(const char *operation);
    bool stalled; /* polls find nothing complete */

    uint64_t calls; /* to operations that can fail, but for polls that answer FERRY_PENDING */
    uint64_t allocations, copies, launches, waits;
    uint64_t live_bytes, live_objects; /* objects are blocks, locked ranges, queues and images */
};

/* The calling thread's latest launch. */
struct fake_launch {
    struct ferry_launch launch;
    uint64_t arguments[6];
};

#pragma GCC visibility push(default)
extern struct fake fake;
const struct fake_launch *fake_latest_launch(void);
#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif
#endif
