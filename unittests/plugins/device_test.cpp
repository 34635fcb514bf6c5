// The table, and finding, describing and opening devices.
#include "fixture.h"

#include <future>
#include <set>

using ContractDevice = PluginTest;
using ContractGpuDevice = GpuTest;

TEST(ContractTable, HasEveryRequiredOperation)
{
    EXPECT_EQ(plugin->abi_version, FERRY_PLUGIN_ABI_VERSION);
    EXPECT_EQ(plugin->struct_size, sizeof *plugin);
    EXPECT_STRNE(plugin->name, "");
    EXPECT_TRUE(plugin->probe && plugin->describe && plugin->match_image && plugin->open_device &&
                plugin->close_device && plugin->load_image && plugin->unload_image &&
                plugin->find_variable && plugin->find_kernel && plugin->allocate &&
                plugin->release && plugin->create_queue && plugin->destroy_queue && plugin->copy &&
                plugin->fill && plugin->launch);
    EXPECT_EQ(!plugin->lock_host, !plugin->unlock_host);
}

// Nothing before this has probed, unless tests are shuffled.
TEST(ContractTable, ThreadsMayRaceToProbeAndOpen)
{
    std::vector<std::future<Words>> results(4);
    for (auto &result : results)
        result = std::async(std::launch::async, [] {
            Session session;
            return session.download(session.upload(Words{deviceCount()}), 1);
        });
    for (auto &result : results)
        EXPECT_EQ(result.get(), Words{deviceCount()});
}

TEST_F(ContractDevice, EachIsDescribedAndHasAUidOfItsOwn)
{
    std::set<std::string> uids;
    for (uint32_t ordinal = 0; ordinal < deviceCount(); ordinal++) {
        ferry_device_info described;
        MUST(plugin->describe(ordinal, &described));
        EXPECT_STRNE(described.name, "");
        EXPECT_STRNE(described.architecture, "");
        EXPECT_GT(described.memory_bytes, 0u);
        EXPECT_EQ(__builtin_popcount(described.alignment), 1);
        uids.insert(described.uid);
    }
    EXPECT_EQ(uids.size(), deviceCount());
    EXPECT_EQ(uids.count(""), 0u);
}

TEST_F(ContractDevice, ClosingOneHandleLeavesAnotherWorking)
{
    uint64_t *values = upload(counting(8));
    Session().finish();
    activate();
    EXPECT_EQ(download(values, 8), counting(8));
}

TEST_F(ContractGpuDevice, GivesItsLimits)
{
    EXPECT_TRUE(plugin->mark && plugin->wait && plugin->ticket_time);
    EXPECT_GT(info.compute_units, 0u);
    EXPECT_THAT(info.warp_size, ::testing::AnyOf(32, 64));
    EXPECT_GE(info.max_threads_per_team, 256u);
    EXPECT_GE(info.max_teams, 65535u);
    EXPECT_GE(info.max_threads_in_all, uint64_t{INT32_MAX});
    EXPECT_GE(info.clock_hz, 1000000u);
}

TEST_F(ContractGpuDevice, RefusesAnOrdinalPastTheLast)
{
    ferry_device_options options = {};
    ferry_device *opened = nullptr;
    EXPECT_FAILURE(plugin->describe(deviceCount(), &info), FERRY_INVALID, "there is no .* GPU");
    EXPECT_FAILURE(plugin->open_device(deviceCount(), &options, &opened), FERRY_INVALID,
                   "there is no .* GPU");
    EXPECT_EQ(opened, nullptr);
}

TEST_F(ContractGpuDevice, RefusesAnImpossibleStack)
{
    ferry_device_options options = {};
    options.stack_bytes = uint64_t{1} << 40;
    ferry_device *opened = nullptr;
    EXPECT_FAILURE(plugin->open_device(0, &options, &opened), FERRY_INVALID,
                   "LIBOMPTARGET_STACK_SIZE");
    EXPECT_EQ(opened, nullptr);
}

TEST_F(ContractGpuDevice, LendsItsNativeQueueAndStillWorks)
{
    ferry_native_handles handles;
    plugin->native_handles(device, nullptr, &handles);
    EXPECT_EQ(handles.queue, nullptr);
    plugin->native_handles(device, queue, &handles);
    EXPECT_NE(handles.queue, nullptr);
    EXPECT_GT(handles.runtime_id, 0);
    EXPECT_GT(handles.vendor_id, 0);
    EXPECT_STRNE(handles.runtime_name, "");
    EXPECT_STRNE(handles.vendor_name, "");
    launch("count_launch", {});
    MUST(poll());
    MUST(poll());
    EXPECT_EQ(download(variable("launch_count"), 1), Words{1});
}
