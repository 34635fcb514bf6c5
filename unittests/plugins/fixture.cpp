#include "fixture.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstdarg>
#include <cstring>
#include <fstream>
#include <numeric>
#include <random>
#include <sstream>
#include <utility>

const ferry_plugin *plugin;
std::string imageBytes;

namespace
{

thread_local std::string failure;

// NOLINTNEXTLINE(modernize-avoid-variadic-functions): the C interface fixes the signature
ferry_status recordFailure(ferry_status status, const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    failure = text;
    return status;
}

void copyHostBytes(void *to, const void *from, size_t bytes)
{
    memcpy(to, from, bytes);
}

void readSetting(const char *name, uint64_t most, uint64_t *value)
{
    if (const char *text = getenv(name))
        *value = std::min<uint64_t>(std::stoull(text), most);
}

// The contract's kernels use no OpenMP, so they need no workers.
void reportCrash(const void *, const char *) {}
const ferry_services services = {sizeof services, recordFailure, copyHostBytes, readSetting,
                                 nullptr,         nullptr,       nullptr,       reportCrash};

} // namespace

std::string takeFailure()
{
    return std::exchange(failure, "");
}

void mustSucceed(ferry_status status, const char *operation)
{
    if (status != FERRY_OK)
        throw std::runtime_error(std::string(operation) + " gave status " + std::to_string(status) +
                                 ": " + takeFailure());
}

const Simulator *findSimulator()
{
    static Simulator simulator;
    std::string name = plugin->name;
    if (name != "cuda" && name != "amdgpu")
        return nullptr;
    void *driver =
        dlopen(name == "cuda" ? "libcuda.so.1" : "libhsa-runtime64.so.1", RTLD_NOW | RTLD_NOLOAD);
    auto find = [driver](auto &function, const char *symbol) {
        function = reinterpret_cast<std::decay_t<decltype(function)>>(dlsym(driver, symbol));
        return function != nullptr;
    };
    bool found = driver && find(simulator.calls, "ferry_sim_calls") &&
                 find(simulator.resetCalls, "ferry_sim_reset_calls") &&
                 find(simulator.fail, "ferry_sim_fail") &&
                 find(simulator.clearFailures, "ferry_sim_clear_failures") &&
                 find(simulator.live, "ferry_sim_live");
    return found ? &simulator : nullptr;
}

uint32_t deviceCount()
{
    uint32_t count = 0;
    MUST(plugin->probe(&count));
    return count;
}

Session::Session(uint32_t ordinal, ferry_device_options options)
{
    deviceCount();
    MUST(plugin->describe(ordinal, &info));
    MUST(plugin->open_device(ordinal, &options, &device));
    try {
        activate();
        queue = addQueue();
    } catch (...) {
        close();
        throw;
    }
}

Session::~Session()
{
    close();
}

void Session::close()
{
    if (!has(FERRY_DEVICE_IMMEDIATE)) {
        if (plugin->activate)
            plugin->activate(device);
        for (ferry_queue *each : queues)
            plugin->wait(each, FERRY_TICKET_ALL, FERRY_WAIT_SLEEP);
    }
    std::for_each(undo.rbegin(), undo.rend(), [](const auto &step) { step(); });
    plugin->close_device(device);
}

void Session::activate() const
{
    if (plugin->activate && !has(FERRY_DEVICE_IMMEDIATE))
        MUST(plugin->activate(device));
}

ferry_queue *Session::addQueue()
{
    ferry_queue *added;
    MUST(plugin->create_queue(device, &added));
    queues.push_back(added);
    undo.emplace_back([added] { plugin->destroy_queue(added); });
    return added;
}

ferry_image *Session::load(const std::string &bytes)
{
    ferry_image *loaded;
    // A copy that is gone after the call, as the interface allows.
    std::vector<char> passing(bytes.c_str(), bytes.c_str() + bytes.size() + 1);
    MUST(plugin->load_image(device, passing.data(), bytes.size(), &loaded));
    std::fill(passing.begin(), passing.end(), 0);
    undo.emplace_back([loaded] { plugin->unload_image(loaded); });
    return loaded;
}

ferry_image *Session::image()
{
    if (!mainImage)
        mainImage = load();
    return mainImage;
}

ferry_kernel *Session::kernel(const char *name)
{
    ferry_kernel *found;
    ferry_kernel_info kernelInfo;
    MUST(plugin->find_kernel(image(), name, &found, &kernelInfo));
    return found;
}

uint64_t *Session::variable(const char *name, ferry_image *within)
{
    void *address;
    size_t size;
    MUST(plugin->find_variable(within ? within : image(), name, &address, &size));
    return static_cast<uint64_t *>(address);
}

void *Session::allocateBytes(size_t bytes, ferry_memory_kind kind)
{
    void *address;
    MUST(plugin->allocate(device, kind, bytes, &address));
    undo.emplace_back([=] { plugin->release(device, kind, address, bytes); });
    return address;
}

void Session::copy(ferry_direction direction, const std::vector<ferry_copy> &copies,
                   const std::vector<ferry_strided_copy> &strided)
{
    ferry_transfer transfer = {
        direction,      direction == FERRY_DEVICE_TO_DEVICE ? device : nullptr,
        copies.data(),  copies.size(),
        strided.data(), strided.size()};
    MUST(plugin->copy(queue, &transfer));
}

ferry_status Session::tryLaunch(ferry_kernel *which, const Words &arguments, ferry_launch shape)
{
    if (!has(FERRY_DEVICE_GRID))
        shape = {};
    else if (shape.teams[0] == 0)
        shape = grid(1, 1);
    shape.kernel = which;
    shape.arguments = arguments.data();
    shape.argument_count = arguments.size();
    return plugin->launch(queue, &shape);
}

void Session::launch(const char *name, const Words &arguments, ferry_launch shape)
{
    MUST(tryLaunch(kernel(name), arguments, shape));
}

ferry_status Session::poll(uint64_t ticket) const
{
    ferry_status status;
    do
        status = plugin->wait(queue, ticket, FERRY_WAIT_POLL);
    while (status == FERRY_PENDING);
    return status;
}

void Session::finish() const
{
    if (!has(FERRY_DEVICE_IMMEDIATE))
        MUST(plugin->wait(queue, FERRY_TICKET_ALL, FERRY_WAIT_SLEEP));
}

Words counting(size_t count, uint64_t first)
{
    Words values(count);
    std::iota(values.begin(), values.end(), first);
    return values;
}

std::vector<uint8_t> randomBytes(size_t count, unsigned seed)
{
    std::vector<uint8_t> bytes(count);
    std::generate(bytes.begin(), bytes.end(), std::mt19937(seed));
    return bytes;
}

ferry_launch grid(uint32_t teams, uint32_t threads, uint32_t dynamicSharedBytes)
{
    return {nullptr, nullptr, 0, {teams, 1, 1}, {threads, 1, 1}, dynamicSharedBytes, 0, nullptr};
}

void GpuTest::SetUp()
{
    if (has(FERRY_DEVICE_IMMEDIATE) || !has(FERRY_DEVICE_GRID))
        GTEST_SKIP() << "this device has no grid and no tickets";
}

void SimulatorTest::SetUp()
{
    if (!simulator)
        GTEST_SKIP() << "only a stand-in driver counts calls and fails on request";
}

void SimulatorTest::TearDown()
{
    if (simulator)
        simulator->clearFailures();
}

// Lists the devices, so that a record of results can say what they came from.
static int describeDevices()
try {
    for (uint32_t ordinal = 0, count = deviceCount(); ordinal < count; ordinal++) {
        ferry_device_info info;
        MUST(plugin->describe(ordinal, &info));
        printf("%s%s (%s)", ordinal ? ", " : "", info.name, info.architecture);
    }
    return puts("") < 0;
} catch (const std::runtime_error &error) {
    fprintf(stderr, "%s\n", error.what());
    return 1;
}

// NOLINTNEXTLINE(bugprone-exception-escape): with no memory, terminating is the right report
int main(int argc, char **argv)
{
    ::testing::InitGoogleMock(&argc, argv);
    // A forked child cannot use the parent's driver, so each death test starts afresh.
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    if (argc != 3) {
        fprintf(stderr, "usage: %s [gtest options] PLUGIN.so {IMAGE | --describe}\n", argv[0]);
        return 2;
    }
    void *library = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
    void *entry = library ? dlsym(library, "ferry_plugin_entry") : nullptr;
    if (!entry) {
        fprintf(stderr, "%s\n", dlerror());
        return 2;
    }
    plugin = reinterpret_cast<decltype(&ferry_plugin_entry)>(entry)(&services);
    if (strcmp(argv[2], "--describe") == 0)
        return describeDevices();
    std::ostringstream contents;
    if (!(contents << std::ifstream(argv[2]).rdbuf())) {
        fprintf(stderr, "cannot read %s\n", argv[2]);
        return 2;
    }
    imageBytes = contents.str();
    return RUN_ALL_TESTS();
}
