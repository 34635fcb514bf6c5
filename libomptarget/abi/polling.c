/* Where libomp polls deferred work, and where a failure of such work ends the program. */
#include "abi/selection.h"
#include "launch/events.h"
#include "support/diagnostics.h"
#include "tasks/bridge.h"
#include "tasks/chains.h"
#include "tasks/scopes.h"
#include <ferry/ordering.h>

void die_in_backlog(const struct lane *lane)
{
    const struct backlog *backlog = &lane->backlog;
    const struct backlog_entry *oldest = &backlog->entries.data[backlog->retired];
    size_t later = backlog->entries.count - backlog->retired - 1;
    event_failure(lane->queue.device);
    if (later > 0)
        fail(FERRY_DEVICE_ERROR, "%s; this construct failed, or one of the %zu queued behind it",
             failure(), later);
    if (!oldest->ident)
        die("an asynchronous copy or fill failed: %s", failure());
    die_in_construct(oldest->ident, oldest->kernel_name);
}

/* True if the construct that was left in the lane has ended. */
static bool poll_lane(struct lane *lane)
{
    enum ferry_status status = backlog_poll(lane, 1);
    if (status == FERRY_PENDING)
        return false;
    if (status != FERRY_OK || backlog_retire(lane, 1) != FERRY_OK)
        die_in_backlog(lane);
    struct job *job = __atomic_exchange_n(&lane->task, NULL, __ATOMIC_ACQUIRE);
    if (job)
        job_discard(job);
    backlog_clear(lane);
    lane_release(lane);
    return true;
}

/* libomp orders one poll with the next, but ThreadSanitizer cannot see that. */
void __tgt_target_nowait_query(void **handle)
{
    char *subject = __atomic_load_n(handle, __ATOMIC_ACQUIRE);
    bool is_sentinel = (uintptr_t)subject & SENTINEL_TAG;
    ferry_happens_after(subject);
    bool is_over = is_sentinel ? bridge_poll((struct batch *)(subject - SENTINEL_TAG))
                               : poll_lane((struct lane *)subject);
    ferry_happens_before(subject);
    __atomic_store_n(handle, is_over ? NULL : subject, __ATOMIC_RELEASE);
}
