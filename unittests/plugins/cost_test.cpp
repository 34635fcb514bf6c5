// How many driver calls the plugin's operations take, once warm. The core's share is counted by
// the simulator's own tests.
#include "fixture.h"

class ContractCost : public SimulatorTest
{
protected:
    uint64_t warmCalls(const std::function<void()> &work)
    {
        for (int round = 0; round < 2; round++) {
            simulator->resetCalls();
            activate();
            work();
            MUST(poll());
        }
        return simulator->calls("*");
    }

    const bool cuda = plugin->name == std::string("cuda");
};

TEST_F(ContractCost, OfAnEmptyRegion)
{
    ferry_kernel *countLaunch = kernel("count_launch");
    EXPECT_LE(warmCalls([&] { MUST(tryLaunch(countLaunch, {})); }), cuda ? 3u : 4u);
}

TEST_F(ContractCost, OfARegionThatCopiesBothWays)
{
    ferry_kernel *multiplyAdd = kernel("multiply_add");
    uint64_t *host = pinned(Words{1}), *value = allocate(1);
    auto region = [&] {
        copy(FERRY_TO_DEVICE, {{value, host, 8}});
        MUST(tryLaunch(multiplyAdd, {word(value), 1, 3, 0}));
        copy(FERRY_TO_HOST, {{host, value, 8}});
    };
    EXPECT_LE(warmCalls(region), cuda ? 5u : 8u);
    EXPECT_EQ(*host, 9u);
}

TEST_F(ContractCost, OfAFaceOfACube)
{
    constexpr size_t side = 20;
    uint64_t *cube = allocate(side * side * side), *face = pinned(counting(side * side));
    ferry_strided_copy column = {cube,         face, 8, {side, side}, {side * 8, side * side * 8},
                                 {8, side * 8}};
    EXPECT_EQ(warmCalls([&] { copy(FERRY_TO_DEVICE, {}, {column}); }), 3u);
}

TEST_F(ContractCost, OfSingleBytesAtAnOddPitch)
{
    char *text = allocate<char>(3000), *letters = pinned(std::vector<char>(1000));
    ferry_strided_copy column = {text + 1, letters, 1, {1000, 1}, {3, 0}, {1, 0}};
    EXPECT_LE(warmCalls([&] { copy(FERRY_TO_DEVICE, {}, {column}); }), cuda ? 3u : 9u);
}
