/* Names the region in which a kernel crashes. The crash then takes its usual course: the program's
 * own handler, a sanitizer's report, a stop in the debugger or a core file. */
#ifndef FERRY_PLUGINS_HOST_CRASH_H
#define FERRY_PLUGINS_HOST_CRASH_H

/* May be called again, also concurrently. */
void crash_watch(void);

#endif
