// Marks, waits and timestamps.
#include "fixture.h"

#include <chrono>
#include <thread>

class ContractTicket : public GpuTest
{
protected:
    uint64_t mark(bool timed = false)
    {
        uint64_t ticket;
        MUST(plugin->mark(queue, timed, &ticket));
        return ticket;
    }

    uint64_t timeOf(uint64_t ticket)
    {
        uint64_t time;
        MUST(plugin->wait(queue, ticket, FERRY_WAIT_SLEEP));
        MUST(plugin->ticket_time(queue, ticket, &time));
        return time;
    }
};

static uint64_t now()
{
    return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// How far a device's clock may be placed from the host's, on a busy machine.
constexpr uint64_t clockSlackNs = 10000000;

TEST_F(ContractTicket, EachQueueCountsFromOneAndMayBeEmpty)
{
    for (int i = 0; i < 2; i++, queue = addQueue()) {
        MUST(poll());
        EXPECT_EQ(mark(), 1u);
        EXPECT_EQ(mark(true), 2u);
        MUST(poll(2));
        MUST(plugin->wait(queue, 1, FERRY_WAIT_POLL));
    }
}

TEST_F(ContractTicket, EachCoversTheWorkBeforeItAcrossSeveralWindows)
{
    constexpr uint64_t count = 3 * FERRY_TICKET_WINDOW;
    uint64_t *values = upload(counting(count + 1)), *arrived = pinned(Words(count + 1));
    for (uint64_t ticket = 1; ticket < count + FERRY_TICKET_WINDOW; ticket++) {
        if (ticket <= count) {
            copy(FERRY_TO_HOST, {{&arrived[ticket], &values[ticket], sizeof *values}});
            ASSERT_EQ(mark(ticket % 3 == 0), ticket);
        }
        if (ticket < FERRY_TICKET_WINDOW)
            continue;
        uint64_t oldest = ticket - FERRY_TICKET_WINDOW + 1;
        MUST(oldest % 2 ? poll(oldest) : plugin->wait(queue, oldest, FERRY_WAIT_SLEEP));
        ASSERT_EQ(arrived[oldest], oldest);
    }
}

TEST_F(ContractTicket, TimesAreInOrderOnTheHostsClockAndOutliveLaterWork)
{
    ferry_kernel *countLaunch = kernel("count_launch");
    uint64_t before = now(), first = mark(true);
    MUST(tryLaunch(countLaunch, {}));
    uint64_t second = mark(true);
    finish();
    uint64_t between = now();
    std::this_thread::sleep_for(std::chrono::nanoseconds(4 * clockSlackNs));
    for (int i = 0; i < 300; i++)
        MUST(tryLaunch(countLaunch, {}));
    uint64_t third = mark(true);

    EXPECT_GE(timeOf(first), before - clockSlackNs);
    EXPECT_LE(timeOf(first), timeOf(second));
    EXPECT_LE(timeOf(second), between + clockSlackNs);
    uint64_t last = timeOf(third);
    EXPECT_GE(last, between + 3 * clockSlackNs);
    EXPECT_LE(last, now());
}

TEST_F(ContractTicket, AnUntimedOneHasNoTime)
{
    uint64_t ticket = mark(), time;
    finish();
    EXPECT_FAILURE(plugin->ticket_time(queue, ticket, &time), FERRY_INVALID, "not timed");
}
