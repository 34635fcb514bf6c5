/* The parts of the core that stand alone, called directly. */
#include "harness.h"
#include <map>
#include <random>
extern "C" {
#include "devices/pool.h"
#include "support/diagnostics.h"
#include "support/settings.h"
#include "support/source.h"
}

namespace
{

void *value_for(uintptr_t key)
{
    return reinterpret_cast<void *>(~key);
}

bool holds_same(const struct index &index, const std::map<uintptr_t, void *> &reference)
{
    std::map<uintptr_t, void *> entries;
    index_cursor cursor = index_seek_from(&index, 0);
    for (index_entry entry{}; index_next(&cursor, &entry);)
        if (!entries.empty() && entries.rbegin()->first >= entry.key)
            return false;
        else
            entries.emplace_hint(entries.end(), entry.key, entry.value);
    return entries == reference && index.count == reference.size();
}

TEST(Index, AgreesWithStdMap)
{
    std::mt19937_64 random(1); // NOLINT(bugprone-random-generator-seed): the test must repeat
    struct index index = {};
    std::map<uintptr_t, void *> reference;
    /* Grows at random, upwards and downwards, then drains, and ends at the top of the range. */
    for (uintptr_t i = 0; i < 120000; i++) {
        uintptr_t phase = i / 10000 % 4, key = random() % 40000;
        key = phase == 1 ? i % 40000 * 3 : phase == 2 ? 40000 - i % 10000 * 3 : key;
        key -= i < 80000 ? 0 : 40001 + (key > 40000 ? key - 40000 : 0);
        auto above = reference.upper_bound(key);
        ASSERT_EQ(index_floor(&index, key),
                  above == reference.begin() ? nullptr : std::prev(above)->second);
        ASSERT_EQ(index_find(&index, key) != nullptr, reference.count(key) == 1);
        if (uintptr_t end = key + random() % 200; phase == 3 && end > key) {
            index_erase_range(&index, key, end);
            reference.erase(reference.lower_bound(key), reference.lower_bound(end));
        } else if (reference.erase(key)) {
            index_erase(&index, key);
        } else {
            index_insert(&index, key, reference[key] = value_for(key));
        }
        ASSERT_TRUE(i % 5000 != 4999 || holds_same(index, reference)) << "after step " << i;
    }
    index_clear(&index, nullptr);
    EXPECT_TRUE(holds_same(index, {}));
}

TEST(Index, IsUnchangedByAFailedInsertion)
{
    struct index index = {};
    std::map<uintptr_t, void *> reference;
    probes *probes = thread_probes();
    size_t refusals = 0;
    for (uintptr_t key = 1; key < 2000; key++) {
        for (uint64_t allowed = 0;; allowed++, refusals++) {
            probes->failing_allocation = probes->allocations + allowed + 1;
            bool inserted = index_try_insert(&index, key, value_for(key));
            probes->failing_allocation = 0;
            if (inserted)
                break;
            ASSERT_TRUE(holds_same(index, reference));
        }
        reference[key] = value_for(key);
    }
    EXPECT_GT(refusals, 8U); /* each is for a chunk of nodes */
    index_clear(&index, nullptr);
}

class Pool : public testing::Test
{
protected:
    struct pool pool = {};

    void start(size_t largest_pooled, size_t idle_limit, size_t device_bytes = 1024 * MIB)
    {
        static const ferry_services services = {sizeof services, fail,    nullptr, nullptr,
                                                nullptr,         nullptr, nullptr, nullptr};
        fake.device.traits = FERRY_DEVICE_IMMEDIATE;
        fake.device.memory_bytes = device_bytes;
        pool_source source = {};
        static const ferry_plugin *plugin = ferry_plugin_entry(&services);
        source.allocate = [](void *, ferry_memory_kind kind, size_t bytes, void **address) {
            return plugin->allocate(nullptr, kind, bytes, address);
        };
        source.release = [](void *, ferry_memory_kind kind, void *address, size_t bytes) {
            plugin->release(nullptr, kind, address, bytes);
        };
        source.alignment = fake.device.alignment;
        source.largest_pooled = largest_pooled;
        source.idle_limit = source.withheld_limit = idle_limit;
        source.excess_limit = device_bytes / 256;
        pool_init(&pool, &source);
    }

    block take(size_t bytes, size_t alignment = 16, size_t users = 1)
    {
        block taken = {};
        return pool_allocate(&pool, bytes, alignment, users, &taken) == FERRY_OK ? taken : block{};
    }

    void TearDown() override
    {
        pool_trim(&pool);
        index_clear(&pool.slabs, nullptr);
        EXPECT_EQ(fake.live_bytes + fake.live_objects + pool.held_bytes, 0U);
        fake = before;
    }

private:
    const struct fake before = fake;
};

TEST_F(Pool, BlocksAreAlignedAndApart)
{
    start(SIZE_MAX, 4 * MIB);
    std::mt19937_64 random(2); // NOLINT(bugprone-random-generator-seed): the test must repeat
    std::map<char *, std::pair<block, size_t>> live;
    for (int i = 0; i < 6000; i++) {
        size_t bytes = 1 + random() % (size_t{2} << random() % 18), alignment = 1 << random() % 13;
        block taken = take(bytes, alignment), found = {};
        auto next = live.lower_bound(taken.address);
        ASSERT_TRUE(taken.address && reinterpret_cast<uintptr_t>(taken.address) % alignment == 0);
        ASSERT_TRUE(next == live.end() || taken.address + bytes <= next->first);
        ASSERT_TRUE(next == live.begin() ||
                    std::prev(next)->first + std::prev(next)->second.second <= taken.address);
        ASSERT_TRUE(pool_find(&pool, taken.address + bytes - 1, 1, &found) &&
                    found.address == taken.address);
        taken.address[0] = taken.address[bytes - 1] = 1;
        live[taken.address] = {taken, bytes};
        while (live.size() > (i % 1000 == 999 ? 0 : 200)) {
            auto victim = std::next(live.begin(), static_cast<long>(random() % live.size()));
            pool_release(&pool, victim->second.first);
            live.erase(victim);
        }
    }
    EXPECT_LE(fake.live_bytes, 4 * MIB);
}

TEST_F(Pool, ReusesEverySizeUpToItsCap)
{
    start(SIZE_MAX, 8 * MIB);
    for (size_t bytes : {size_t{1}, 100 * KIB, 6 * MIB, 9 * MIB}) {
        pool_release(&pool, take(bytes));
        if (bytes > 2 * MIB) { /* it is kept only once it has been asked for again */
            EXPECT_LT(fake.live_bytes, bytes);
            pool_release(&pool, take(bytes));
        }
        uint64_t allocations = fake.allocations;
        pool_release(&pool, take(bytes));
        EXPECT_EQ(fake.allocations - allocations, bytes > 8 * MIB) << bytes;
        EXPECT_LE(fake.live_bytes, 8 * MIB);
    }
}

TEST_F(Pool, LargeBlocksWasteLittleOfTheDevice)
{
    start(SIZE_MAX, SIZE_MAX);
    block first = take(129 * MIB + 1);
    EXPECT_LT(fake.live_bytes, 129 * MIB + 128 * KIB);
    pool_release(&pool, first);

    /* One is a little larger, in the same class; the other would leave half of it unused. */
    block larger = take(130 * MIB), half = take(65 * MIB), found = {};
    EXPECT_TRUE(pool_find(&pool, larger.address, 130 * MIB, &found));
    EXPECT_FALSE(pool_find(&pool, half.address, 66 * MIB, &found));
    pool_release(&pool, larger);
    block again = take(65 * MIB);
    EXPECT_FALSE(pool_find(&pool, again.address, 66 * MIB, &found));
    pool_release(&pool, half);
    pool_release(&pool, again);
}

TEST_F(Pool, LastingBlocksFillTheDeviceWhateverWasFreedBefore)
{
    constexpr size_t DEVICE_BYTES = 256 * MIB;
    for (size_t bytes : {9 * KIB, 66 * KIB, MIB + 1, 3 * MIB}) {
        start(SIZE_MAX, SIZE_MAX, DEVICE_BYTES);
        std::vector<block> lasting;
        for (block next; (next = take(4 * bytes)).address;) {
            pool_release(&pool, next);
            lasting.push_back(take(bytes));
        }
        EXPECT_GT((lasting.size() + 4) * bytes, DEVICE_BYTES / 100 * 98) << bytes;
        for (block taken : lasting)
            pool_release(&pool, taken);
        EXPECT_EQ(pool.excess_bytes, 0U);
        pool_trim(&pool);
        index_clear(&pool.slabs, nullptr);
    }
}

TEST_F(Pool, GivesMemoryBackAndRetriesAtTheExactSize)
{
    start(SIZE_MAX, SIZE_MAX, 10 * MIB + 1);
    pool_release(&pool, take(4 * MIB));
    block all = take(10 * MIB + 1);
    ASSERT_NE(all.address, nullptr);
    EXPECT_EQ(take(1).address, nullptr);
    EXPECT_EQ(take(SIZE_MAX, 4096).address, nullptr);
    pool_release(&pool, all);
}

TEST_F(Pool, ThresholdZeroPassesEachBlockThrough)
{
    start(0, SIZE_MAX);
    block shared = take(24, 16, 2), found = {};
    pool_release(&pool, shared);
    EXPECT_EQ(fake.live_bytes, 24U);
    pool_release(&pool, shared);
    EXPECT_EQ(fake.live_bytes, 0U);
    EXPECT_FALSE(pool_find(&pool, shared.address, 0, &found));
}

/* The failure's message, or empty. */
std::string parse(const char *name, const char *text, struct settings &result)
{
    setenv(name, text, 1);
    ferry_status status = settings_parse(&result);
    unsetenv(name);
    return status == FERRY_OK ? "" : failure();
}

TEST(Settings, TakeValuesAsPeopleTypeThem)
{
    struct settings result = {};
    const std::pair<const char *, uint64_t> sizes[] = {
        {"4096", 4096},    {" 010 ", 10},        {"0X20", 32},          {"64M", 64 * MIB},
        {"64m", 64 * MIB}, {"64 MiB", 64 * MIB}, {"1.5gb", 1536 * MIB}, {"2k", 2048},
        {"512 B", 512},    {"1T", MIB * MIB},    {"  ", UINT64_MAX},    {"0", 0}};
    for (auto [text, bytes] : sizes)
        EXPECT_TRUE(parse("FERRY_POOL_LIMIT", text, result).empty() &&
                    result.pool_idle_bytes == bytes)
            << text;
    for (const char *text : {"1", "TRUE", " On", "yes\n", "0", "False", "OFF", "no"})
        EXPECT_TRUE(parse("LIBOMPTARGET_TREAT_ATTACH_AUTO_AS_ALWAYS", text, result).empty() &&
                    result.always_attach == (strstr("1 TRUE On yes\n", text) != nullptr))
            << text;
    EXPECT_TRUE(parse("LIBOMPTARGET_INFO", "-1", result).empty() && result.info == UINT32_MAX);
    EXPECT_TRUE(parse("OMP_TARGET_OFFLOAD", " MANDATORY ", result).empty() &&
                result.offload == OFFLOAD_MANDATORY);
    EXPECT_TRUE(parse("FERRY_TUNING", " Spin_US = 5, staging_slot_bytes=1M,", result).empty() &&
                result.tuning.spin_us == 5 && result.tuning.staging_slot_bytes == MIB);
}

TEST(Settings, RefusalsNameTheVariableAndTheRemedy)
{
    const std::array<const char *, 3> cases[] = {
        {"FERRY_POOL_LIMIT", "-1", "whole number"},
        {"FERRY_POOL_LIMIT", "1.5", "whole number"},
        {"FERRY_POOL_LIMIT", "64 megs", "whole number"},
        {"FERRY_POOL_LIMIT", "18446744073709551616", "whole number"},
        {"FERRY_POOL_LIMIT", "16777216T", "whole number"},
        {"LIBOMPTARGET_STACK_SIZE", "4G", "from 0 to 4294967295"},
        {"OMP_TARGET_OFFLOAD", "required", "default, mandatory or disabled"},
        {"LIBOMPTARGET_TREAT_ATTACH_AUTO_AS_ALWAYS", "2", "true or false"},
        {"FERRY_TUNING", "staging_slots=1", "from 2 to"},
        {"FERRY_TUNING", "spin_us", "name=value"},
        {"FERRY_TUNING", "spin=1", "spin_us"}};
    for (auto [name, text, remedy] : cases) {
        struct settings result = {};
        std::string message = parse(name, text, result);
        EXPECT_TRUE(message.find(name) == 0 && message.find(remedy) != std::string::npos)
            << name << "=" << text << " gave: " << message;
    }
}

TEST(Source, ReadsWhatCompilersWrite)
{
    auto location = [](const char *text) {
        __tgt_ident ident = {{}, text};
        return source_location(&ident);
    };
    const std::pair<source_text, const char *> cases[] = {
        {location(";dir/a b.c;main;12;3;;"), "dir/a b.c:12"},
        {location(";a;b.c;main;12;3;;"), "a;b.c:12"},
        {location(";FIRModule;solve;7;1;;"), "solve, line 7"},
        {source_variable(";/src/x.f90;grid;4;9;;"), "grid"},
        {location(";unknown;unknown;0;0;;"), ""},
        {location("no fields"), ""},
        {location(nullptr), ""},
        {source_location(nullptr), ""},
        {source_variable(";a[0:n];a.c;4;9;;"), "a[0:n]"},
        {source_variable(";%s%n"), "%s%n"},
        {source_variable("global"), "global"},
        {source_variable(nullptr), ""},
        {source_kernel("__omp_offloading_fd01_1a2b_main_l17"), "main, line 17"},
        {source_kernel("__omp_offloading_1_2_solve_l2_norm_l40_1"), "solve_l2_norm, line 40"},
        {source_kernel("__omp_offloading_1_"), "__omp_offloading_1_"},
        {source_kernel("mine_l5"), "mine_l5"}};
    for (const auto &[actual, expected] : cases)
        EXPECT_STREQ(actual.text, expected);
    std::string text = location((";" + std::string(5000, 'x') + ";f;77;1;;").c_str()).text;
    EXPECT_EQ(text.substr(text.size() - 4), "x:77");
}

} // namespace
