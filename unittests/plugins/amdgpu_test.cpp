// What is particular to the AMDGPU plugin.
#include "fixture.h"

#include <elf.h>
#include <hsa/hsa.h>
#include <unistd.h>

extern "C" {
#include "amdgpu/target_id.h"
}

namespace
{

using Amdgpu = SimulatorTest;
using AmdgpuDeathTest = SimulatorTest;

// With text of the same length, so that the note and its MessagePack stay whole.
std::string replacingAll(const std::string &old, const std::string &with)
{
    std::string bytes = imageBytes;
    EXPECT_NE(bytes.find(old), std::string::npos) << old;
    for (size_t at = 0; (at = bytes.find(old, at)) != std::string::npos; at += old.size())
        bytes.replace(at, old.size(), with);
    return bytes;
}

} // namespace

TEST(AmdgpuTarget, AnImageMayLeaveAFeatureOpenButNotContradictIt)
{
    const char *device = "gfx90a:sramecc+:xnack-";
    EXPECT_GT(target_id_rank(device, device), target_id_rank("gfx90a:xnack-", device));
    EXPECT_GT(target_id_rank("gfx90a:xnack-", device), target_id_rank("gfx90a", device));
    EXPECT_GT(target_id_rank("gfx90a", device), target_id_rank("gfx9-generic", "gfx9-generic"));
    EXPECT_GT(target_id_rank("gfx9-4-generic:xnack+", "gfx9-4-generic:sramecc+:xnack+"), 0u);
    for (const char *image :
         {"gfx90a:xnack+", "gfx90a:sramecc-:xnack-", "gfx90", "gfx90ab", "gfx908", "gfx9-generic"})
        EXPECT_EQ(target_id_rank(image, device), 0u) << image;
    EXPECT_EQ(target_id_rank("gfx1100:xnack-", "gfx1100"), 0u);
    EXPECT_STREQ(target_id_after_triple("amdgcn-amd-amdhsa-unknown-gfx90a:xnack-"),
                 "gfx90a:xnack-");
    EXPECT_STREQ(target_id_after_triple("amdgcn-amd-amdhsa--gfx10-3-generic"), "gfx10-3-generic");
}

TEST_F(Amdgpu, NamesAnImageForAnotherProcessor)
{
    std::string bytes = replacingAll("amdhsa--gfx", "amdhsa--gfy");
    ferry_image_match match;
    MUST(plugin->match_image(0, bytes.data(), bytes.size(), &match));
    EXPECT_EQ(match.rank, 0u);
    EXPECT_THAT(match.architecture, ::testing::StartsWith("gfy"));
}

TEST_F(Amdgpu, NamesWhatIsWrongWithTheMetadata)
{
    const std::string size = ".kernarg_segment_size";
    std::string old = imageBytes;
    old[EI_ABIVERSION] = 2;
    const std::pair<std::string, const char *> cases[] = {
        {replacingAll("AMDGPU", "AMDGPV"), "no valid note"},
        {replacingAll("amdhsa.target", "amdhsa.tarxet"), "no valid amdhsa.target"},
        {replacingAll(".wavefront_size", ".wavefront_sizf"), "no valid .wavefront_size"},
        // Arguments past the end of their block, which a launch would write.
        {replacingAll(size + "\xcd\x01", size + "\xcd" + '\0'), "no valid .args"},
        {old, "version 4; build with -mcode-object-version=5 or 6"},
    };
    ferry_image *loaded;
    for (const auto &[bytes, message] : cases)
        EXPECT_FAILURE(plugin->load_image(device, bytes.c_str(), bytes.size(), &loaded),
                       FERRY_INVALID, message);
}

TEST_F(Amdgpu, SaysWhenRocmIsTooOldForAnImage)
{
    simulator->fail("hsa_executable_load*", HSA_STATUS_ERROR_INVALID_CODE_OBJECT, 0, 1);
    ferry_image *loaded;
    EXPECT_FAILURE(plugin->load_image(device, imageBytes.c_str(), imageBytes.size(), &loaded),
                   FERRY_UNSUPPORTED, "version [56] code object.*ROCm 6.3");
}

TEST_F(Amdgpu, RefusesALaunchThatWouldHaltTheQueue)
{
    EXPECT_FAILURE(tryLaunch(kernel("multiply_add"), {1, 2}), FERRY_INVALID,
                   "takes 4 arguments, not 2");
    EXPECT_FAILURE(tryLaunch(kernel("count_launch"), {}, grid(1 << 24, 256)), FERRY_INVALID,
                   "16777216 teams of 256 threads");
}

TEST_F(Amdgpu, CopiesSurviveAnEngineThatTakesNoRectangles)
{
    simulator->fail("*_copy_rect", HSA_STATUS_ERROR_OUT_OF_RESOURCES, 0, UINT64_MAX);
    uint64_t *values = upload(Words(10));
    copy(FERRY_TO_DEVICE, {}, {{values, pinned(counting(5, 1)), 8, {5, 1}, {16, 0}, {8, 0}}});
    EXPECT_EQ(download(values, 10), (Words{1, 0, 2, 0, 3, 0, 4, 0, 5, 0}));
}

TEST_F(Amdgpu, AMostlyIdleQueueReusesAFewSignals)
{
    uint64_t before = simulator->live("signal");
    for (int i = 0; i < 200; i++)
        download(upload(Words{1}), 1);
    EXPECT_EQ(simulator->live("signal") - before, 2u);
}

TEST_F(Amdgpu, QueuesThatTogetherOverfillTheirRingsLoseNothing)
{
    constexpr uint64_t queueCount = 160, launches = 120;
    ferry_kernel *multiplyAdd = kernel("multiply_add");
    uint64_t *counts = pinned(Words(queueCount));
    std::vector<ferry_queue *> busy(queueCount);
    for (uint64_t i = 0; i < queueCount; i++) {
        queue = busy[i] = addQueue();
        for (uint64_t round = 0; round < launches; round++)
            MUST(tryLaunch(multiplyAdd, {word(&counts[i]), 1, 1, 1}));
    }
    for (ferry_queue *each : busy)
        MUST(plugin->wait(each, FERRY_TICKET_ALL, FERRY_WAIT_SLEEP));
    EXPECT_EQ(Words(counts, counts + queueCount), Words(queueCount, launches));
}

// The kernel behind the copy waits for a signal that will never be zero.
TEST_F(AmdgpuDeathTest, AFailedCopyEndsTheWaitForLaterWork)
{
    auto waitBehindFailedCopy = [this](ferry_wait_mode mode) {
        alarm(30);
        simulator->fail("hsa_amd_memory_async_copy", -1, 0, 1);
        launch("multiply_add", {word(upload(Words{1})), 1, 1, 1});
        ferry_status status =
            mode == FERRY_WAIT_POLL ? poll() : plugin->wait(queue, FERRY_TICKET_ALL, mode);
        fputs(takeFailure().c_str(), stderr);
        _exit(status != FERRY_DEVICE_ERROR);
    };
    const char *message = "a copy to or from the GPU failed";
    EXPECT_EXIT(waitBehindFailedCopy(FERRY_WAIT_POLL), ::testing::ExitedWithCode(0), message);
    EXPECT_EXIT(waitBehindFailedCopy(FERRY_WAIT_SLEEP), ::testing::ExitedWithCode(0), message);
}
