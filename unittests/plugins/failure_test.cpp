// Kernel faults, forks and failing driver calls. None may hang, leak or pass for success.
#include "fixture.h"

#include <sys/wait.h>
#include <unistd.h>

namespace
{

using ContractFaultDeathTest = GpuTest;
using ContractFork = GpuTest;
using ContractFailure = SimulatorTest;

constexpr unsigned hangSeconds = 30;

// A fault ruins the process, so it happens in one of its own. That prints what the wait said, and
// exits with 0 if it was an error that later work shares and that cleanup survives.
[[noreturn]] void faultAndReport(const char *name, const Words &arguments, ferry_wait_mode mode,
                                 bool byTicket)
{
    alarm(hangSeconds);
    bool reported;
    {
        Session session;
        ferry_kernel *harmless = session.kernel("count_launch");
        session.launch(name, arguments);
        uint64_t ticket = FERRY_TICKET_ALL;
        ferry_status status = byTicket ? plugin->mark(session.queue, false, &ticket) : FERRY_OK;
        if (status == FERRY_OK)
            status = mode == FERRY_WAIT_POLL ? session.poll(ticket)
                                             : plugin->wait(session.queue, ticket, mode);
        fprintf(stderr, "the plugin said: %s\n", takeFailure().c_str());
        reported =
            status == FERRY_DEVICE_ERROR && session.tryLaunch(harmless, {}) == FERRY_DEVICE_ERROR;
    }
    _exit(!reported);
}

// Uses every operation once, and throws at the first that fails.
void runScenario()
{
    Session session(0, {0, false, 4096, 1 << 20});
    MUST(plugin->run_image_phase(session.image(), FERRY_IMAGE_CONSTRUCTORS));
    uint64_t *values = session.upload(counting(8)), *spare = session.pinned(Words{7, 8});
    uint64_t ticket, time;
    uint32_t teams;
    MUST(plugin->fill(session.queue, values, 0, 8));
    session.copy(FERRY_TO_DEVICE, {{values + 1, spare, 8}, {values + 2, spare + 1, 8}},
                 {{values + 4, spare, 8, {2, 1}, {16, 0}, {8, 0}}});
    MUST(plugin->occupancy(session.kernel("reverse_in_shared"), 8, 60 << 10, &teams));
    session.launch("reverse_in_shared", {word(values), 8}, grid(1, 8, 60 << 10));
    MUST(plugin->mark(session.queue, true, &ticket));
    MUST(session.poll(ticket));
    MUST(plugin->ticket_time(session.queue, ticket, &time));
    EXPECT_EQ(session.download(values, 8), (Words{7, 8, 5, 7, 3, 8, 7, 0}));
    EXPECT_EQ(session.download(session.variable("phase_digits"), 1), Words{123});
}

} // namespace

TEST_F(ContractFaultDeathTest, AnIllegalAccessEndsEveryKindOfWait)
{
    const Words wild = {4096, 1, 1, 1};
    const char *message = "the plugin said: a kernel faulted: .*illegal memory access.*is mapped";
    auto cleanly = ::testing::ExitedWithCode(0);
    EXPECT_EXIT(faultAndReport("multiply_add", wild, FERRY_WAIT_POLL, false), cleanly, message);
    EXPECT_EXIT(faultAndReport("multiply_add", wild, FERRY_WAIT_SLEEP, false), cleanly, message);
    EXPECT_EXIT(faultAndReport("multiply_add", wild, FERRY_WAIT_POLL, true), cleanly, message);
    EXPECT_EXIT(faultAndReport("multiply_add", wild, FERRY_WAIT_SLEEP, true), cleanly, message);
}

TEST_F(ContractFaultDeathTest, ATrapEndsAWait)
{
    EXPECT_EXIT(faultAndReport("trap", {}, FERRY_WAIT_SLEEP, false), ::testing::ExitedWithCode(0),
                "the plugin said: a kernel faulted");
}

TEST_F(ContractFork, TheChildIsToldWhyAndTheParentCarriesOn)
{
    uint64_t *values = upload(counting(4));
    finish();
    pid_t child = fork();
    if (child == 0) {
        alarm(hangSeconds);
        uint32_t count;
        ferry_device *opened;
        ferry_device_options options = {};
        auto explained = [](ferry_status status) {
            return status == FERRY_DEVICE_ERROR && takeFailure().find("fork") != std::string::npos;
        };
        bool told = explained(plugin->activate(device)) && explained(plugin->probe(&count)) &&
                    explained(plugin->open_device(0, &options, &opened));
        plugin->release(device, FERRY_MEMORY_DEVICE, values, 4 * sizeof *values);
        plugin->destroy_queue(queue);
        plugin->close_device(device);
        _exit(!told);
    }
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
    EXPECT_EQ(download(values, 4), counting(4));
}

// Fails each call in turn of each driver function that does more than give something back.
TEST_F(ContractFailure, AnyDriverCallMayFail)
{
    bool cuda = plugin->name == std::string("cuda");
    const int code = cuda ? 999 : 0x1000; // the unspecific error of each
    const std::vector<const char *> patterns =
        cuda ? std::vector{"cuDevice[GT]*", "*Retain",   "cuModule[GL]*", "cuFunc*",
                           "cuOcc*",        "cuLaunch*", "*Alloc*",       "*Async",
                           "*Create",       "*Record",   "*ElapsedTime"}
             : std::vector{"*_get_*", "*_create*",     "*_allocate", "*_allow_access", "*_copy*",
                           "*_fill",  "*_load_agent*", "*_freeze",   "*_set_profiler*"};
    const uint64_t liveBefore = simulator->live("*");
    for (const char *pattern : patterns) {
        simulator->resetCalls();
        runScenario();
        uint64_t calls = simulator->calls(pattern), noticed = 0;
        for (uint64_t skip = 0; skip < calls; skip++) {
            SCOPED_TRACE(std::string(pattern) + " after " + std::to_string(skip));
            simulator->fail(pattern, code, skip, 1);
            try {
                runScenario();
                takeFailure();
            } catch (const std::runtime_error &error) {
                EXPECT_THAT(error.what(), ::testing::ContainsRegex("gave status .: .+"));
                noticed++;
            }
            simulator->clearFailures();
            ASSERT_EQ(simulator->live("*"), liveBefore);
        }
        EXPECT_GT(noticed, 0u) << pattern;
    }
}
