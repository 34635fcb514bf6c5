/* The profiled process's end of the channel. */
#ifndef FERRY_PROFILE_WRITER_H
#define FERRY_PROFILE_WRITER_H

#include "profile/channel.h"
#include <ferry/ompt.h>

/* NULL, after saying why, if `path` is not a reader's channel. */
const struct channel *writer_open(const char *path);

/* The calls below go between these two. There is nothing to end if writer_begin is false, as it is
 * once the reader has gone. */
bool writer_begin(void);
void writer_end(void);

/* A blank event, to fill in before the next call. Waits for room if the reader is behind. */
struct event *writer_add(void);
void writer_add_text(struct event event, const char *text);

/* The key for an event to carry. The reader is told what it stands for the first time. */
uint64_t writer_name(const char *name);
uint64_t writer_place(const struct ferry_ompt_place *place);
uint64_t writer_code(const void *return_address);

/* Says goodbye, if this process has said anything. Takes the lock itself. */
void writer_close(bool waits_for_reader);

#endif
