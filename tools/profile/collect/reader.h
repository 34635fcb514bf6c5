/* `ferry profile`'s end of the channel. */
#ifndef FERRY_PROFILE_READER_H
#define FERRY_PROFILE_READER_H

#include "profile/collect/collector.h"

struct reader {
    struct channel *channel;
    char path[64]; /* by which other processes of this user open it */
};

/* The channel lasts until this process ends, and leaves nothing behind. */
void reader_open(struct reader *reader);

/* Hands over the events written so far. Returns how many milliseconds may pass until next time. */
int reader_drain(const struct reader *reader, struct collector *collector);

#endif
