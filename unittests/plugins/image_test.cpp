// Matching and loading images, sound and damaged, and finding what is in them.
#include "fixture.h"

#include <elf.h>

#include <cstring>
#include <random>

namespace
{

using ContractImage = PluginTest;

// From a heap block of the exact size at an odd address, so that a sanitizer sees any stray read.
ferry_status matchUnaligned(const std::string &bytes, ferry_image_match *match)
{
    std::vector<char> block(bytes.size() + 1);
    std::copy(bytes.begin(), bytes.end(), block.begin() + 1);
    return plugin->match_image(0, block.data() + 1, bytes.size(), match);
}

bool isElf()
{
    return imageBytes.compare(0, SELFMAG, ELFMAG) == 0;
}

template <typename T> std::string patched(size_t offset, T value)
{
    std::string bytes = imageBytes;
    memcpy(&bytes.at(offset), &value, sizeof value);
    return bytes;
}

void expectLoadRefused(ferry_device *device, const std::string &bytes)
{
    ferry_image *loaded = nullptr;
    EXPECT_FAILURE(plugin->load_image(device, bytes.c_str(), bytes.size(), &loaded), FERRY_INVALID,
                   ".");
    EXPECT_EQ(loaded, nullptr);
}

void expectCorrupt(ferry_device *device, const std::string &bytes)
{
    ferry_image_match match;
    EXPECT_FAILURE(matchUnaligned(bytes, &match), FERRY_INVALID, ".");
    expectLoadRefused(device, bytes);
}

} // namespace

TEST_F(ContractImage, ItsOwnMatches)
{
    ferry_image_match match;
    MUST(matchUnaligned(imageBytes, &match));
    EXPECT_GT(match.rank, 0u);
    EXPECT_STRNE(match.architecture, "");
}

TEST_F(ContractImage, OtherVendorsAreNeitherMatchedNorErrors)
{
    std::vector<std::string> strangers = {
        "", "\x7f", "plain text", "BC\xC0\xDE bitcode", "// ", std::string(4096, '\0')};
    if (isElf())
        strangers.push_back(patched<Elf64_Half>(offsetof(Elf64_Ehdr, e_machine), EM_SPARCV9));
    for (const std::string &bytes : strangers) {
        ferry_image_match match = {7, "stale"};
        MUST(matchUnaligned(bytes, &match));
        EXPECT_EQ(match.rank, 0u);
        EXPECT_STREQ(match.architecture, "");
        expectLoadRefused(device, bytes);
    }
}

TEST_F(ContractImage, EveryTruncationIsRefused)
{
    if (!isElf())
        GTEST_SKIP() << "text cut between two functions is still valid";
    for (size_t size = sizeof(Elf64_Ehdr); size < imageBytes.size(); size += 1 + size / 16) {
        SCOPED_TRACE(size);
        expectCorrupt(device, imageBytes.substr(0, size));
    }
    expectCorrupt(device, imageBytes.substr(0, imageBytes.size() - 1));
}

TEST_F(ContractImage, TablesOutsideTheImageAreRefused)
{
    if (!isElf())
        GTEST_SKIP() << "text has no tables";
    Elf64_Ehdr header;
    memcpy(&header, imageBytes.data(), sizeof header);
    size_t names = header.e_shoff + header.e_shstrndx * sizeof(Elf64_Shdr);
    for (uint64_t far : {uint64_t{imageBytes.size() + 1}, UINT64_MAX - 7})
        for (size_t field :
             {offsetof(Elf64_Ehdr, e_shoff), offsetof(Elf64_Ehdr, e_phoff),
              names + offsetof(Elf64_Shdr, sh_offset), names + offsetof(Elf64_Shdr, sh_size),
              header.e_phoff + offsetof(Elf64_Phdr, p_filesz)}) {
            SCOPED_TRACE(field);
            expectCorrupt(device, patched(field, far));
        }
}

TEST_F(ContractImage, RandomDamageIsMatchedOrExplained)
{
    for (unsigned seed = 0; seed < 1500; seed++) {
        std::mt19937 random(seed);
        std::string bytes = imageBytes;
        // Headers and metadata lie at the two ends.
        size_t reach = std::min<size_t>(bytes.size(), size_t{64} << seed % 9);
        for (int i = 0; i < 3; i++) {
            size_t depth = random() % reach;
            bytes[seed % 2 ? depth : bytes.size() - 1 - depth] = static_cast<char>(random());
        }
        ferry_image_match match;
        ferry_status status = matchUnaligned(bytes, &match);
        if (status == FERRY_OK)
            ASSERT_LT(strnlen(match.architecture, sizeof match.architecture),
                      sizeof match.architecture);
        else
            ASSERT_TRUE(status == FERRY_INVALID && !takeFailure().empty()) << "seed " << seed;
    }
}

TEST_F(ContractImage, VariablesHaveTheirSizeAndInitialValue)
{
    void *address;
    size_t size;
    MUST(plugin->find_variable(image(), "table", &address, &size));
    EXPECT_EQ(size, 4 * sizeof(uint64_t));
    EXPECT_EQ(download(static_cast<uint64_t *>(address), 4), (Words{11, 22, 33, 44}));
    EXPECT_EQ(download(variable("launch_count"), 1), Words{0});
}

TEST_F(ContractImage, MissingNamesAreNotFoundAndWriteNothing)
{
    void *address = nullptr;
    size_t size = 7;
    ferry_kernel *found = nullptr;
    ferry_kernel_info kernelInfo;
    for (const char *name : {"absent", "tab"})
        EXPECT_EQ(plugin->find_variable(image(), name, &address, &size), FERRY_NOT_FOUND) << name;
    for (const char *name : {"absent", "multiply"})
        EXPECT_EQ(plugin->find_kernel(image(), name, &found, &kernelInfo), FERRY_NOT_FOUND) << name;
    EXPECT_TRUE(!address && size == 7 && !found);
}

TEST_F(ContractImage, EachLoadHasItsOwnVariables)
{
    launch("count_launch", {});
    EXPECT_EQ(download(variable("launch_count"), 1), Words{1});
    EXPECT_EQ(download(variable("launch_count", load()), 1), Words{0});
}

TEST_F(ContractImage, ConstructorsAndDestructorsRunByPriority)
{
    uint64_t *digits = variable("phase_digits");
    if (!plugin->run_image_phase) {
        EXPECT_EQ(download(digits, 1), Words{123}) << "loading must have run them";
        return;
    }
    MUST(plugin->run_image_phase(image(), FERRY_IMAGE_CONSTRUCTORS));
    EXPECT_EQ(download(digits, 1), Words{123});
    MUST(plugin->run_image_phase(image(), FERRY_IMAGE_DESTRUCTORS));
    EXPECT_EQ(download(digits, 1), Words{12345});
}
