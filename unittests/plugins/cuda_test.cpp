// What is particular to the CUDA plugin. These assume the stand-in's sm_90.
#include "fixture.h"

#include <cuda.h>
#include <elf.h>

#include <cstring>

namespace
{

using Cuda = SimulatorTest;

ferry_image_match matchOf(const std::string &bytes)
{
    ferry_image_match match;
    MUST(plugin->match_image(0, bytes.data(), bytes.size(), &match));
    return match;
}

std::string ptxFor(const std::string &target)
{
    return "// .target sm_1\n/* .target sm_2 */ .version 8.8\n.target " + target + ", debug\n";
}

// The suite's cubin, labelled as CUDA 13 would label it or as CUDA 12 would.
std::string cubinFor(uint32_t sm, bool oldLayout = false, uint32_t moreFlags = 0)
{
    Elf64_Ehdr header;
    memcpy(&header, imageBytes.data(), sizeof header);
    header.e_ident[EI_OSABI] = oldLayout ? 0x33 : 0x41;
    header.e_ident[EI_ABIVERSION] = oldLayout ? 7 : 8;
    header.e_flags = moreFlags | (oldLayout ? sm << 16 | 0x500 | sm : 0x06000004 | sm << 8);
    return std::string(imageBytes)
        .replace(0, sizeof header, reinterpret_cast<char *>(&header), sizeof header);
}

// How CUDA 13's ptxas marks sm_90a: the value of the first record in .nv.compat.
std::string withSpecificRecord(std::string cubin)
{
    const std::string record("\x02\x09\0\0\x02\x02", 6);
    return cubin.replace(cubin.find(record) + 2, 1, "\x01");
}

} // namespace

TEST_F(Cuda, NamesTheTargetOfEveryFormat)
{
    EXPECT_STREQ(matchOf(cubinFor(120)).architecture, "sm_120");
    EXPECT_STREQ(matchOf(cubinFor(75, true)).architecture, "sm_75");
    EXPECT_STREQ(matchOf(cubinFor(90, true, 0x800)).architecture, "sm_90a");
    EXPECT_STREQ(matchOf(cubinFor(100, false, 0x8)).architecture, "sm_100a");
    EXPECT_STREQ(matchOf(withSpecificRecord(cubinFor(90))).architecture, "sm_90a");
    EXPECT_STREQ(matchOf(ptxFor("sm_100f")).architecture, "sm_100f");
}

TEST_F(Cuda, PrefersMachineCodeAndThenTheNearestTarget)
{
    uint32_t better = UINT32_MAX;
    for (const std::string &bytes : {cubinFor(90, true, 0x800), cubinFor(90), ptxFor("sm_90a"),
                                     ptxFor("sm_90"), ptxFor("sm_89"), ptxFor("sm_75")}) {
        EXPECT_LT(matchOf(bytes).rank, better) << matchOf(bytes).architecture;
        better = matchOf(bytes).rank;
    }
    EXPECT_GT(better, 0u);
    for (const std::string &bytes : {cubinFor(89), cubinFor(80, true), cubinFor(91), cubinFor(100),
                                     ptxFor("sm_100"), ptxFor("sm_80a"), ptxFor("sm_80f")})
        EXPECT_EQ(matchOf(bytes).rank, 0u) << matchOf(bytes).architecture;
}

TEST_F(Cuda, RefusesPtxWithNoTarget)
{
    ferry_image_match match;
    for (const char *text :
         {".version 8.8", ".version 8.8\n.target sm_", ".version 8\n.target sm_9",
          ".version 8.8\n.target sm_99999999999999\n"})
        EXPECT_FAILURE(plugin->match_image(0, text, strlen(text), &match), FERRY_INVALID,
                       "names no target");
}

TEST_F(Cuda, SaysWhenTheDriverIsTooOldForAnImage)
{
    simulator->fail("cuModuleLoad*", CUDA_ERROR_UNSUPPORTED_PTX_VERSION, 0, 1);
    ferry_image *loaded;
    EXPECT_FAILURE(plugin->load_image(device, imageBytes.c_str(), imageBytes.size(), &loaded),
                   FERRY_UNSUPPORTED, "supports CUDA 1[23]\\.[0-9].*update the driver");
}

TEST_F(Cuda, ADriverThatCannotStartOffersNoDevice)
{
    simulator->fail("cuInit", CUDA_ERROR_NO_DEVICE, 0, 1);
    uint32_t count;
    EXPECT_FAILURE(plugin->probe(&count), FERRY_UNSUPPORTED, "CUDA_ERROR_NO_DEVICE");
}

TEST_F(Cuda, AListOfCopiesIsABatchWhereTheDriverHasOne)
{
    constexpr size_t count = 3000;
    uint64_t *source = pinned(counting(count)), *values = allocate(count);
    std::vector<ferry_copy> copies(count);
    for (size_t i = 0; i < count; i++)
        copies[i] = {&values[i], &source[i], sizeof *values};
    finish();
    simulator->resetCalls();
    copy(FERRY_TO_DEVICE, copies);
    const char *version = getenv("FERRY_SIM_CUDA_VERSION");
    bool batches = (version ? std::stoi(version) : CUDA_VERSION) >= 12080;
    EXPECT_EQ(simulator->calls("*"), batches ? 3 : count);
    EXPECT_EQ(download(values, count), counting(count));
}

TEST_F(Cuda, CopiesSurviveADriverThatRefusesBatchesAndPitches)
{
    simulator->fail("cuMemcpyBatch*", CUDA_ERROR_NOT_SUPPORTED, 0, UINT64_MAX);
    simulator->fail("cuMemcpy3D*", CUDA_ERROR_INVALID_VALUE, 0, UINT64_MAX);
    uint64_t *values = upload(Words(8));
    copy(FERRY_TO_DEVICE, {}, {{values, pinned(counting(4, 1)), 8, {2, 2}, {16, 32}, {8, 16}}});
    EXPECT_EQ(download(values, 8), (Words{1, 0, 2, 0, 3, 0, 4, 0}));
}
