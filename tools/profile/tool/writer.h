/* The profiled process's end of the channel. */
#ifndef FERRY_PROFILE_WRITER_H
#define FERRY_PROFILE_WRITER_H

#include "profile/channel.h"
#include <ferry/ompt.h>

/* NULL, after saying why, if `path` is not a reader's channel. */
const struct channel *writer_open(const char *path);

/* The calls below go between these two. There is nothing to end if the reader has gone, which
 * writer_begin answers with false. */
bool writer_begin(void);
void writer_end(void);

/* Waits for room if the reader is behind. */
void writer_put(const struct event *event);
void writer_put_text(struct event event, const char *text);

/* The key for an event to carry. The reader is told what it stands for the first time. */
uint64_t writer_name(const char *name);
uint64_t writer_place(const struct ferry_ompt_place *place);

/* Says goodbye, if this process has said anything. Takes the lock itself. */
void writer_close(void);
void writer_wait_for_reader(void);

#endif
