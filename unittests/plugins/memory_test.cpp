// Allocation, locking, copies and fills.
#include "fixture.h"

#include <ferry/strided.h>

#include <algorithm>
#include <random>

namespace
{

using Bytes = std::vector<uint8_t>;
using ContractMemory = PluginTest;
using ContractCopy = PluginTest;

// A strided copy whose addresses are still offsets.
struct Shape {
    ferry_strided_copy copy;
    size_t toOffset, fromOffset;

    ferry_strided_copy between(uint8_t *to, const uint8_t *from) const
    {
        ferry_strided_copy placed = copy;
        placed.to = to + toOffset;
        placed.from = from + fromOffset;
        return placed;
    }
};

constexpr size_t shapeSpan = 16384;

// Half are in whole words and rows, as drivers like them. The rest have any gaps, or none.
Shape randomShape(std::mt19937 &random)
{
    size_t unit = random() % 2 ? 4 : 1;
    auto upTo = [&](size_t most) { return random() % (most + 1); };
    Shape shape = {{}, unit * upTo(5), unit * upTo(5)};
    ferry_strided_copy &copy = shape.copy;
    copy.row_bytes = unit * (1 + upTo(8));
    copy.count[0] = 1 + upTo(12);
    copy.count[1] = 1 + upTo(3);
    for (size_t *pitch : {copy.to_pitch, copy.from_pitch}) {
        pitch[0] = copy.row_bytes + unit * upTo(2);
        size_t extent = (copy.count[0] - 1) * pitch[0] + copy.row_bytes;
        pitch[1] = random() % 3 ? pitch[0] * (copy.count[0] + upTo(1)) : extent + upTo(3);
        for (int dimension = 0; dimension < 2; dimension++)
            if (copy.count[dimension] == 1)
                pitch[dimension] = 0;
    }
    return shape;
}

} // namespace

TEST_F(ContractMemory, EveryKindIsAlignedAndApart)
{
    std::vector<std::pair<uint64_t, uint64_t>> ranges;
    for (ferry_memory_kind kind : {FERRY_MEMORY_DEVICE, FERRY_MEMORY_PINNED, FERRY_MEMORY_MANAGED})
        for (size_t bytes : {1, 24, 4097, 3 << 20}) {
            uint64_t start = word(allocate<char>(bytes, kind));
            EXPECT_EQ(start % info.alignment, 0u);
            ranges.emplace_back(start, start + bytes);
        }
    std::sort(ranges.begin(), ranges.end());
    for (size_t i = 1; i < ranges.size(); i++)
        EXPECT_LE(ranges[i - 1].second, ranges[i].first);
}

TEST_F(ContractMemory, ExhaustionLeavesTheDeviceUsable)
{
    void *address = nullptr;
    EXPECT_FAILURE(plugin->allocate(device, FERRY_MEMORY_DEVICE, size_t{1} << 48, &address),
                   FERRY_OUT_OF_MEMORY, ".");
    EXPECT_EQ(address, nullptr);
    EXPECT_EQ(download(upload(counting(4)), 4), counting(4));
}

TEST_F(ContractMemory, KernelsReachPinnedAndManagedMemory)
{
    for (ferry_memory_kind kind : {FERRY_MEMORY_PINNED, FERRY_MEMORY_MANAGED}) {
        uint64_t *value = allocate(1, kind);
        *value = 5;
        launch("multiply_add", {word(value), 1, 3, 2});
        finish();
        EXPECT_EQ(*value, 17u);
    }
}

TEST_F(ContractMemory, KernelsReachAnyHostMemoryIfTheDeviceSaysSo)
{
    if (!has(FERRY_DEVICE_SHARES_HOST_MEMORY))
        GTEST_SKIP() << "this device does not share the host's memory";
    uint64_t onStack = 5;
    launch("multiply_add", {word(&onStack), 1, 3, 2});
    finish();
    EXPECT_EQ(onStack, 17u);
}

TEST_F(ContractMemory, LockedMemoryIsCopiedThroughItsViewUntilTheLastUnlock)
{
    if (!plugin->lock_host)
        GTEST_SKIP() << "this plugin locks nothing";
    Words host = counting(3000);
    size_t bytes = host.size() * sizeof(uint64_t);
    Session other(deviceCount() - 1);
    void *view, *otherView;
    MUST(plugin->lock_host(other.device, host.data(), bytes, &otherView));
    activate();
    MUST(plugin->lock_host(device, host.data(), bytes, &view));
    EXPECT_FAILURE(plugin->lock_host(device, host.data(), bytes + 1, &view), FERRY_INVALID,
                   "locked already");
    other.activate();
    plugin->unlock_host(other.device, host.data());
    activate();

    uint64_t *values = allocate(host.size());
    copy(FERRY_TO_DEVICE, {{values, view, bytes}});
    launch("multiply_add", {word(values), host.size(), 1, 10}, grid(2, 64));
    copy(FERRY_TO_HOST, {{view, values, bytes}});
    finish();
    plugin->unlock_host(device, host.data());
    EXPECT_EQ(host, counting(3000, 10));
}

TEST_F(ContractMemory, OnlyAWhollyPinnedRangeIsCalledPinned)
{
    if (!plugin->is_pinned)
        GTEST_SKIP() << "this plugin does not look for pinned memory";
    Words host = counting(3000);
    void *view;
    EXPECT_FALSE(plugin->is_pinned(device, host.data(), 8));
    MUST(plugin->lock_host(device, host.data(), 16000, &view));
    EXPECT_TRUE(plugin->is_pinned(device, host.data() + 1, 15992));
    EXPECT_FALSE(plugin->is_pinned(device, host.data() + 1, 16000));
    EXPECT_FALSE(plugin->is_pinned(device, allocate(4), 8));
    plugin->unlock_host(device, host.data());
    EXPECT_FALSE(plugin->is_pinned(device, host.data(), 8));
}

TEST_F(ContractCopy, AnySizeAndAlignmentSurvivesAllThreeDirections)
{
    for (size_t bytes : {1, 3, 64, 4097, (2 << 20) + 5}) {
        Bytes data = randomBytes(bytes + 1, bytes);
        uint8_t *moved = allocate<uint8_t>(bytes + 3) + 3;
        copy(FERRY_DEVICE_TO_DEVICE, {{moved, upload(data) + 1, bytes}});
        EXPECT_TRUE(download(moved, bytes) == Bytes(data.begin() + 1, data.end())) << bytes;
    }
}

TEST_F(ContractCopy, ThousandsInOneListAllArriveBeforeTheNextOperation)
{
    constexpr size_t count = 2500;
    uint64_t *source = pinned(counting(count)), *values = allocate(count);
    std::vector<ferry_copy> reversing(count);
    Words expected(count);
    for (size_t i = 0; i < count; i++) {
        reversing[i] = {&values[i], &source[count - 1 - i], sizeof(uint64_t)};
        expected[i] = 2 * (count - 1 - i);
    }
    copy(FERRY_TO_DEVICE, reversing);
    launch("multiply_add", {word(values), count, 2, 0}, grid(2, 64));
    EXPECT_EQ(download(values, count), expected);
}

TEST_F(ContractCopy, LaterListsOverwriteEarlierOnes)
{
    uint64_t *source = pinned(counting(40)), *pair = allocate(2);
    for (size_t i = 0; i < 40; i += 2)
        copy(FERRY_TO_DEVICE, {{pair, &source[i], 8}, {pair + 1, &source[i + 1], 8}});
    EXPECT_EQ(download(pair, 2), (Words{38, 39}));
}

TEST_F(ContractCopy, StridedOnesTouchExactlyTheirRows)
{
    Bytes source = randomBytes(shapeSpan, 1), expected = randomBytes(shapeSpan, 2);
    uint8_t *hostSource = pinned(source), *deviceSource = upload(source);
    for (ferry_direction direction : {FERRY_TO_DEVICE, FERRY_TO_HOST, FERRY_DEVICE_TO_DEVICE}) {
        bool toHost = direction == FERRY_TO_HOST;
        uint8_t *target = toHost ? pinned(expected) : upload(expected);
        uint8_t *seen = toHost ? target : allocate<uint8_t>(shapeSpan, FERRY_MEMORY_PINNED);
        for (unsigned seed = 0; seed < 200; seed++) {
            std::mt19937 random(seed * 3 + direction);
            Shape shape = randomShape(random);
            const uint8_t *from = direction == FERRY_TO_DEVICE ? hostSource : deviceSource;
            copy(direction, {}, {shape.between(target, from)});
            if (!toHost)
                copy(FERRY_TO_HOST, {{seen, target, shapeSpan}});
            finish();
            ferry_strided_copy model = shape.between(expected.data(), source.data());
            ferry_copy_strided(&model);
            ASSERT_TRUE(std::equal(expected.begin(), expected.end(), seen))
                << "direction " << direction << ", seed " << seed;
        }
    }
}

TEST_F(ContractCopy, PitchesBeyondADriversLimitStillWork)
{
    constexpr size_t pitch = (size_t{1} << 31) + 8;
    if (info.memory_bytes < 2 * pitch)
        GTEST_SKIP() << "the device is too small";
    uint8_t *wide = allocate<uint8_t>(pitch + 8);
    Bytes rows = randomBytes(16, 1);
    copy(FERRY_TO_DEVICE, {}, {{wide, pinned(rows), 8, {2, 1}, {pitch, 0}, {8, 0}}});
    EXPECT_EQ(download(wide, 8), Bytes(rows.begin(), rows.begin() + 8));
    EXPECT_EQ(download(wide + pitch, 8), Bytes(rows.begin() + 8, rows.end()));
}

TEST_F(ContractCopy, FillsExactlyItsBytesInOrder)
{
    Bytes expected = randomBytes(64, 1);
    uint8_t *memory = upload(expected), value = 0;
    for (size_t offset = 0; offset < 5; offset++)
        for (size_t bytes : {1, 2, 3, 4, 7, 41}) {
            MUST(plugin->fill(queue, memory + offset, ++value, bytes));
            std::fill_n(&expected[offset], bytes, value);
            ASSERT_EQ(download(memory, 64), expected) << bytes << " bytes at " << offset;
        }
}

TEST_F(ContractCopy, BetweenDevicesItIsRightOrDeclined)
{
    if (deviceCount() < 2)
        GTEST_SKIP() << "there is only one device";
    Session other(1);
    uint64_t *source = other.upload(counting(16));
    other.finish();
    activate();
    uint64_t *target = upload(Words(8));
    ferry_copy copies[] = {{target + 1, source + 1, 8}, {target + 2, source + 2, 16}};
    ferry_strided_copy column = {target + 4, source + 5, 8, {4, 1}, {8, 0}, {24, 0}};
    ferry_transfer transfer = {FERRY_DEVICE_TO_DEVICE, other.device, copies, 2, &column, 1};
    ferry_status status = plugin->copy(queue, &transfer);
    const char *linked = getenv("FERRY_SIM_PEERS");
    if (findSimulator() && !linked)
        MUST(status);
    ASSERT_THAT(status, ::testing::AnyOf(FERRY_OK, FERRY_UNSUPPORTED)) << takeFailure();
    EXPECT_EQ(download(target, 8),
              (status == FERRY_OK ? Words{0, 1, 2, 3, 5, 8, 11, 14} : Words(8)));
}
