/* How the program entered the runtime, which only observers care about. */
#ifndef FERRY_OBSERVE_CALL_H
#define FERRY_OBSERVE_CALL_H

#include <stdbool.h>

struct call {
    const void *return_address;
    bool nowait;
};

/* For the body of an exported function. */
#define THIS_CALL(is_nowait) ((struct call){__builtin_return_address(0), (is_nowait) != 0})

#endif
