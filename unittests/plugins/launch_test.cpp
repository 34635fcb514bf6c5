// Kernels: their arguments, order, grids and limits.
#include "fixture.h"

#include <algorithm>
#include <future>

using ContractLaunch = PluginTest;
using ContractGrid = GpuTest;

TEST_F(ContractLaunch, PassesSeventyThreeWholeArgumentsInOrder)
{
    Words values = counting(72, UINT64_MAX - 80), arguments = values;
    uint64_t *stored = allocate(values.size());
    arguments.insert(arguments.begin(), word(stored));
    launch("store_many", arguments);
    EXPECT_EQ(download(stored, values.size()), values);
}

// More than any ring of signals, arguments or packets holds.
TEST_F(ContractLaunch, ThousandsRunInOrderWithTheirOwnArguments)
{
    ferry_kernel *multiplyAdd = kernel("multiply_add");
    uint64_t *value = upload(Words{1}), *other = allocate(1), expected = 1;
    for (uint64_t i = 0; i < 5000; i++) {
        MUST(tryLaunch(multiplyAdd, {word(value), 1, 3, i}));
        expected = expected * 3 + i;
        if (i % 7 == 0) {
            copy(FERRY_DEVICE_TO_DEVICE, {{other, value, sizeof *value}});
            std::swap(value, other);
        }
    }
    EXPECT_EQ(download(value, 1), Words{expected});
}

// More than an AMD GPU has hardware queues for.
TEST_F(ContractLaunch, ThreadsShareADeviceThroughQueuesOfTheirOwn)
{
    ferry_kernel *multiplyAdd = kernel("multiply_add");
    auto work = [=](ferry_queue *own, uint64_t *host, uint64_t *value) {
        activate();
        ferry_copy up = {value, host, 8}, down = {host, value, 8};
        ferry_transfer sending = {FERRY_TO_DEVICE, nullptr, &up, 1, nullptr, 0};
        ferry_transfer fetching = {FERRY_TO_HOST, nullptr, &down, 1, nullptr, 0};
        uint64_t arguments[] = {word(value), 1, 1, 2};
        ferry_launch adding = {multiplyAdd, arguments, 4, {1, 1, 1}, {1, 1, 1}, 0, 0, nullptr};
        for (int round = 0; round < 50; round++) {
            MUST(plugin->copy(own, &sending));
            MUST(plugin->launch(own, &adding));
            MUST(plugin->copy(own, &fetching));
            if (!has(FERRY_DEVICE_IMMEDIATE))
                MUST(plugin->wait(own, FERRY_TICKET_ALL, FERRY_WAIT_SLEEP));
        }
        return *host;
    };
    std::vector<std::future<uint64_t>> results(6);
    for (uint64_t i = 0; i < results.size(); i++)
        results[i] =
            std::async(std::launch::async, work, addQueue(), pinned(Words{i}), allocate(1));
    for (uint64_t i = 0; i < results.size(); i++)
        EXPECT_EQ(results[i].get(), i + 100);
}

TEST_F(ContractGrid, KernelsSeeTheShapeTheyWereGiven)
{
    for (const Words &shape : {Words{1, 1, 1, 1, 1, 1}, Words{3, 1, 1, 37, 1, 1},
                               Words{1, 2, 1, 8, 1, 1}, Words{2, 3, 4, 5, 3, 2}}) {
        ferry_launch shaped = {};
        std::copy(shape.begin(), shape.begin() + 3, shaped.teams);
        std::copy(shape.begin() + 3, shape.end(), shaped.threads);
        uint64_t *report = upload(Words(7));
        launch("report_grid", {word(report)}, shaped);
        Words expected = shape;
        expected.push_back(shape[0] * shape[1] * shape[2] * shape[3] * shape[4] * shape[5]);
        EXPECT_EQ(download(report, 7), expected);
    }
}

TEST_F(ContractGrid, TheLargestTeamRunsAndOneMoreThreadIsRefused)
{
    ferry_kernel *found;
    ferry_kernel_info limits;
    MUST(plugin->find_kernel(image(), "report_grid", &found, &limits));
    EXPECT_THAT(limits.warp_size, ::testing::AnyOf(32, 64));
    EXPECT_LE(limits.max_threads_per_team, info.max_threads_per_team);
    uint64_t *report = upload(Words(7));
    EXPECT_FAILURE(tryLaunch(found, {word(report)}, grid(1, limits.max_threads_per_team + 1)),
                   FERRY_INVALID, ".");
    MUST(tryLaunch(found, {word(report)}, grid(1, limits.max_threads_per_team)));
    EXPECT_EQ(download(report + 6, 1), Words{limits.max_threads_per_team});
}

TEST_F(ContractGrid, DynamicSharedMemoryGoesBeyondTheDefaultLimit)
{
    for (uint32_t bytes : {256, 60 << 10}) {
        Words values = counting(bytes / sizeof(uint64_t));
        uint64_t *memory = upload(values);
        launch("reverse_in_shared", {word(memory), values.size()}, grid(1, 64, bytes));
        std::reverse(values.begin(), values.end());
        EXPECT_EQ(download(memory, values.size()), values);
    }
    EXPECT_FAILURE(tryLaunch(kernel("reverse_in_shared"), {0, 0}, grid(1, 64, 1 << 20)),
                   FERRY_INVALID, "1048576 bytes of dynamic shared memory.*at most [0-9]+");
}

TEST_F(ContractGrid, OccupancyFallsAsTeamsGrow)
{
    uint32_t small, wide, hungry;
    MUST(plugin->occupancy(kernel("reverse_in_shared"), 64, 0, &small));
    MUST(plugin->occupancy(kernel("reverse_in_shared"), 1024, 0, &wide));
    MUST(plugin->occupancy(kernel("reverse_in_shared"), 64, 60 << 10, &hungry));
    EXPECT_GE(std::min(wide, hungry), 1u);
    EXPECT_GT(small, std::max(wide, hungry));
}

TEST_F(ContractGrid, RecursionGetsTheStackThatWasAskedFor)
{
    ferry_device_options options = {};
    options.stack_bytes = 24 << 10;
    Session deep(0, options);
    uint64_t *result = deep.allocate(1);
    deep.launch("recurse", {word(result), 300});
    EXPECT_EQ(deep.download(result, 1), Words{300 * 301 / 2});
}
