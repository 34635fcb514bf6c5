// What the contract tests share. The plugin under test and its image come from the command line.
#ifndef FERRY_UNITTESTS_PLUGINS_FIXTURE_H
#define FERRY_UNITTESTS_PLUGINS_FIXTURE_H

#include <ferry/plugin.h>
#include <ferry_sim.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>
#include <string>
#include <vector>

using Words = std::vector<uint64_t>;

extern const ferry_plugin *plugin;
extern std::string imageBytes;

// The calling thread's latest message from the plugin, which is then forgotten.
std::string takeFailure();

// For an operation that must succeed. It throws, so that helpers can use it too.
void mustSucceed(ferry_status status, const char *operation);
#define MUST(operation) mustSucceed(operation, #operation)

#define EXPECT_FAILURE(operation, status, text)                     \
    do {                                                            \
        EXPECT_EQ(operation, status);                               \
        EXPECT_THAT(takeFailure(), ::testing::ContainsRegex(text)); \
    } while (0)

// The controls of the stand-in driver.
struct Simulator {
    decltype(&ferry_sim_calls) calls;
    decltype(&ferry_sim_reset_calls) resetCalls;
    decltype(&ferry_sim_fail) fail;
    decltype(&ferry_sim_clear_failures) clearFailures;
    decltype(&ferry_sim_live) live;
};

// Null on hardware and for the host plugin.
const Simulator *findSimulator();

// One open device with a queue. It gives back everything it hands out.
class Session
{
public:
    explicit Session(uint32_t ordinal = 0, ferry_device_options options = {});
    ~Session();
    Session(const Session &) = delete;
    Session &operator=(const Session &) = delete;

    bool has(ferry_device_trait trait) const
    {
        return info.traits & trait;
    }
    void activate() const;

    ferry_queue *addQueue();
    ferry_image *load(const std::string &bytes = imageBytes);
    ferry_image *image(); // loaded at first use
    ferry_kernel *kernel(const char *name);
    uint64_t *variable(const char *name, ferry_image *within = nullptr);

    template <typename T = uint64_t>
    T *allocate(size_t count, ferry_memory_kind kind = FERRY_MEMORY_DEVICE)
    {
        return static_cast<T *>(allocateBytes(count * sizeof(T), kind));
    }

    template <typename T> T *pinned(const std::vector<T> &values)
    {
        T *memory = allocate<T>(values.size(), FERRY_MEMORY_PINNED);
        std::copy(values.begin(), values.end(), memory);
        return memory;
    }

    // Allocates, and queues the copy without waiting for it.
    template <typename T> T *upload(const std::vector<T> &values)
    {
        T *memory = allocate<T>(values.size());
        copy(FERRY_TO_DEVICE, {{memory, pinned(values), values.size() * sizeof(T)}});
        return memory;
    }

    template <typename T> std::vector<T> download(const T *memory, size_t count)
    {
        T *host = allocate<T>(count, FERRY_MEMORY_PINNED);
        copy(FERRY_TO_HOST, {{host, memory, count * sizeof(T)}});
        finish();
        return {host, host + count};
    }

    void copy(ferry_direction direction, const std::vector<ferry_copy> &copies,
              const std::vector<ferry_strided_copy> &strided = {});
    // On one thread, unless `shape` says otherwise.
    ferry_status tryLaunch(ferry_kernel *which, const Words &arguments, ferry_launch shape = {});
    void launch(const char *name, const Words &arguments, ferry_launch shape = {});
    // Polls for as long as it takes, like a deferred task.
    ferry_status poll(uint64_t ticket = FERRY_TICKET_ALL) const;
    void finish() const;

    ferry_device_info info{};
    ferry_device *device = nullptr;
    ferry_queue *queue = nullptr; // the one that the helpers use

private:
    void *allocateBytes(size_t bytes, ferry_memory_kind kind);
    void close();

    std::vector<std::function<void()>> undo;
    std::vector<ferry_queue *> queues;
    ferry_image *mainImage = nullptr;
};

inline uint64_t word(const void *address)
{
    return reinterpret_cast<uintptr_t>(address);
}

uint32_t deviceCount();
Words counting(size_t count, uint64_t first = 0);
std::vector<uint8_t> randomBytes(size_t count, unsigned seed);
ferry_launch grid(uint32_t teams, uint32_t threads, uint32_t dynamicSharedBytes = 0);

// Contract* suites hold for every plugin. The other bases skip where their subject does not exist.
class PluginTest : public ::testing::Test, public Session
{
};

class GpuTest : public PluginTest
{
protected:
    void SetUp() override;
};

class SimulatorTest : public PluginTest
{
protected:
    void SetUp() override;
    void TearDown() override;
    const Simulator *simulator = findSimulator();
};

#endif
