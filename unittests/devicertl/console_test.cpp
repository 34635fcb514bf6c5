// The host's side of printf on AMD GPUs.
#include "devicertl/amdgpu/console_reader.h"

#include <gtest/gtest.h>

#include <cstring>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace
{

using Words = std::vector<uint64_t>;

Words text(const std::string &characters)
{
    Words words(characters.size() / 8 + 1);
    std::copy(characters.begin(), characters.end(), reinterpret_cast<char *>(words.data()));
    return words;
}

class Console : public testing::Test
{
protected:
    std::unique_ptr<console> ring = std::make_unique<console>();

    // Returns the record's first word, which is its length.
    uint64_t &put(const std::vector<Words> &parts)
    {
        uint64_t start = ring->reserved++;
        for (const Words &part : parts)
            for (uint64_t word : part)
                ring->words[ring->reserved++ % CONSOLE_WORDS] = word;
        return ring->words[start % CONSOLE_WORDS] = ring->reserved - start;
    }

    std::string drain()
    {
        char buffer[1024] = "";
        FILE *file = fmemopen(buffer, sizeof buffer, "w");
        console_drain(ring.get(), file, file);
        (void)fclose(file);
        return buffer;
    }
};

TEST_F(Console, FormatsStarsAndLengths)
{
    put({text("[%*d][%.*s][%.*d][%hhd][%jd]"),
         {uint32_t(-4), 7, 2},
         text("ab"),
         {uint32_t(-1), 5, 0x1ff, uint64_t(-3)}});
    EXPECT_EQ(drain(), "[7   ][ab][5][-1][-3]");
    EXPECT_FALSE(console_has_output(ring.get()));
}

TEST_F(Console, ReadsAcrossTheEndOfTheRingAndZeroesIt)
{
    ring->consumed = ring->reserved = 3 * CONSOLE_WORDS - 2;
    put({text("round the %s"), text("corner")});
    EXPECT_EQ(drain(), "round the corner");
    EXPECT_EQ(ring->words[0] | ring->words[1] | ring->words[CONSOLE_WORDS - 1], 0);
}

TEST_F(Console, WaitsAtAnUnfinishedRecord)
{
    put({text("a")});
    uint64_t &length = put({text("b")});
    put({text("c")});
    uint64_t finished = std::exchange(length, 0);
    EXPECT_EQ(drain(), "a");
    length = finished;
    EXPECT_EQ(drain(), "bc");
}

TEST_F(Console, SurvivesBadFormatsAndMissingArguments)
{
    put({text("%n%y|%s|%d|%")});
    put({{0x2121212121212121}});
    EXPECT_EQ(drain(), "%y||0|%!!!!!!!!");
}

TEST_F(Console, ReportsLostCallsOnce)
{
    ring->lost = 12;
    EXPECT_TRUE(console_has_output(ring.get()));
    EXPECT_NE(drain().find("12 printf calls were lost"), std::string::npos);
    EXPECT_EQ(drain(), "");
}

} // namespace
