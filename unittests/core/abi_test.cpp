/* Registration, plugins, the compilers' differences, grids and boxes, through the exported ABI. */
#include "harness.h"
#include <ferry/inspect.h>
#include <numeric>
#include <random>

/* What released compilers call. */
extern "C" void register_as_compilers_do(const void *descriptor) __asm__("__tgt_register_lib");

namespace
{

uint64_t incremented_on_device(uint64_t value)
{
    Maps().add(value, TOFROM | PARAM).launch(increment_id);
    return value;
}

uint64_t device_value_of(uint64_t &host)
{
    Maps().add(host, FROM).update();
    return host;
}

/* Any read past the four fields that a compiler emits would fault. */
void register_against_unmapped_page(Library &library)
{
    size_t page = getpagesize(), bytes = offsetof(__tgt_bin_desc, RegisterRequiresBegin);
    char *pages = static_cast<char *>(
        mmap(nullptr, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    ASSERT_EQ(mprotect(pages + page, page, PROT_NONE), 0);
    register_as_compilers_do(memcpy(pages + page - bytes, library.describe(), bytes));
}

void load_requiring(const char *device, int64_t flags, bool in_entries)
{
    Library &library = Library::make(device);
    if (in_entries) {
        library.entries.push_back(
            {0, 1, 1, OMP_REGISTER_REQUIRES, nullptr, "", 0, static_cast<uint64_t>(flags), {}});
        register_against_unmapped_page(library);
    } else {
        library.requirements = {OMP_REQ_UNDEFINED, flags, OMP_REQ_UNDEFINED};
        __tgt_register_lib(library.describe());
    }
}

TEST(Requires, EitherRouteTakesEffect)
{
    for (bool in_entries : {false, true}) {
        for (int64_t flags : {OMP_REQ_NONE, OMP_REQ_UNIFIED_SHARED_MEMORY})
            expect_success([&] {
                load_requiring("host", flags, in_entries);
                uint64_t value = 1;
                Maps().add(value, TO | PARAM).launch(increment_id);
                EXPECT_EQ(value, flags == OMP_REQ_NONE ? 1U : 2U);
            });
        expect_error("cannot meet 'requires unified_shared_memory'", [&] {
            setenv("OMP_TARGET_OFFLOAD", "mandatory", 1);
            load_requiring("fake", OMP_REQ_UNIFIED_SHARED_MEMORY, in_entries);
            EXPECT_EQ(omp_get_num_devices(), 0);
            incremented_on_device(0);
        });
    }
}

TEST(Requires, UnitsMustAgreeWhicheverRouteEachTakes)
{
    const std::pair<int64_t, const char *> clauses[] = {
        {OMP_REQ_UNIFIED_SHARED_MEMORY, "'requires unified_shared_memory'"},
        {OMP_REQ_UNIFIED_ADDRESS, "'requires unified_address'"},
        {OMP_REQ_REVERSE_OFFLOAD, "'requires reverse_offload'"},
        {OMP_REQ_DYNAMIC_ALLOCATORS, ""}};
    for (const auto &clause : clauses)
        for (int routes = 0; routes < 4; routes++)
            expect_exit(*clause.second != '\0', clause.second, [&] {
                load_requiring("fake", routes ? clause.first : int64_t{OMP_REQ_NONE}, routes & 1);
                load_requiring("fake", routes ? int64_t{OMP_REQ_NONE} : clause.first, routes & 2);
            });
}

TEST(Requires, ALateClauseThatADeviceInUseCannotMeetIsRefused)
{
    expect_error("cannot meet 'requires unified_shared_memory'", [] {
        load_library("fake");
        incremented_on_device(0);
        load_requiring("fake", OMP_REQ_UNIFIED_SHARED_MEMORY, true);
    });
}

TEST(Entries, BothLayoutsAreRead)
{
    struct Clang19Entry {
        void *address;
        const char *name;
        uint64_t size;
        int32_t flags, data;
    };
    /* Seven of these are as long as four of the newer kind, and start with a zero word too. */
    static Clang19Entry old[7] = {{nullptr, "", 0, OMP_REGISTER_REQUIRES, OMP_REQ_NONE},
                                  {&host_variable, "variable", sizeof host_variable, 0, 0}};
    std::fill(old + 2, old + 7, Clang19Entry{&increment_id, "increment", 0, 0, 0});
    for (bool is_old : {false, true})
        expect_success([&] {
            Library &library = Library::make("host");
            library.entries.insert(library.entries.begin(), offload_entry(&increment_id, "cuda"));
            library.entries[0].Kind = 2;
            __tgt_bin_desc *descriptor = library.describe();
            if (is_old) {
                descriptor->HostEntriesBegin = reinterpret_cast<__tgt_offload_entry *>(old);
                descriptor->HostEntriesEnd = reinterpret_cast<__tgt_offload_entry *>(old + 7);
            }
            register_as_compilers_do(descriptor);
            Maps().add(host_variable, TOFROM | PARAM).launch(increment_id);
            EXPECT_EQ(host_variable, 0U);
            EXPECT_EQ(device_value_of(host_variable), 8U);
            __tgt_unregister_lib(descriptor);
            EXPECT_FALSE(omp_target_is_present(&host_variable, 0));
        });
}

TEST(Entries, BadTablesAreRefused)
{
    auto load_changed = [](const std::function<void(Library &)> &change) {
        return [change] {
            Library &library = Library::make("fake");
            library.describe();
            change(library);
            __tgt_register_lib(&library.descriptor);
            incremented_on_device(0);
        };
    };
    expect_error("unknown layout", load_changed([](Library &l) { l.entries[1].Version = 2; }));
    expect_error("impossible bounds",
                 load_changed([](Library &l) { l.descriptor.HostEntriesEnd = nullptr; }));
    expect_error("impossible bounds", load_changed([](Library &l) { l.image.ImageEnd = nullptr; }));
    expect_error("no kernel called absent",
                 load_changed([](Library &l) { l.entries[0].SymbolName = "absent"; }));
    expect_error("16 bytes on the host but 8",
                 load_changed([](Library &l) { l.entries[3].Size = 16; }));
}

void expect_truncations_refused(const char *device)
{
    std::string image = image_for(device);
    if (image.empty())
        GTEST_SKIP() << "the plugin for " << device << " was not built";
    expect_success([&] {
        const char *problem = nullptr;
        std::string name = ferry_inspect_image_plugin(image.data(), image.size(), &problem);
        size_t plugin = 0;
        while (name != ferry_inspect_plugin(plugin)->name)
            plugin++;
        for (size_t size = 0; size <= image.size(); size++) {
            std::vector<char> part(image.data(), image.data() + size);
            ferry_image_verdict verdict{};
            ferry_inspect_image(plugin, 0, part.data(), size, 0, &verdict);
            bool has_cause =
                !ferry_inspect_image_plugin(part.data(), size, &problem) || verdict.problem[0];
            ASSERT_TRUE(size == image.size() ? verdict.rank > 0 : verdict.rank == 0 && has_cause)
                << size << " of " << image.size() << " bytes";
        }
    });
    expect_error("truncated or corrupt", [&] {
        Library &library = Library::make(device);
        library.bytes.resize(image.size() / 2);
        __tgt_register_lib(library.describe());
        incremented_on_device(0);
    });
}

TEST(Images, TruncatedCpuImagesAreRefused)
{
    expect_truncations_refused("host");
}

TEST(Images, TruncatedSimCudaImagesAreRefused)
{
    expect_truncations_refused("sm_90");
}

TEST(Images, TruncatedSimAmdgpuImagesAreRefused)
{
    expect_truncations_refused("gfx90a");
}

TEST(Images, OtherFormatsAreRefusedByName)
{
    for (const auto &format :
         {std::pair{"BC\xc0\xde", "LLVM bitcode"}, std::pair{"\x10\xff\x10\xad", "offload wrapper"},
          std::pair{"", "neither an ELF file nor PTX"}})
        expect_error(format.second, [&] {
            Library &library = Library::make("host");
            library.bytes = format.first;
            __tgt_register_lib(library.describe());
            Maps maps;
            maps.device = 0; /* with no device this is the host's number, which must not hide it */
            maps.launch(increment_id);
        });
}

int launch_with(Maps &maps, char &region, int teams,
                const std::function<void(__tgt_kernel_arguments &)> &change)
{
    __tgt_kernel_arguments arguments = maps.arguments();
    change(arguments);
    return __tgt_target_kernel(&somewhere, 0, teams, 0, &region, &arguments);
}

TEST(KernelArguments, Version5PutsTheEnvironmentLast)
{
    auto version5 = [](__tgt_kernel_arguments &arguments) { arguments.Version = 5; };
    expect_success([&] {
        load_library("host");
        uint64_t sum = 2;
        Maps maps = Maps().add(sum, TOFROM | PARAM).add_value(40).add_value(0);
        EXPECT_EQ(launch_with(maps, argv_id, -1, version5), 0);
        EXPECT_EQ(sum, 42U);
        EXPECT_EQ(incremented_on_device(1), 2U);
    });
    expect_success([&] {
        load_library("fake");
        Maps maps = Maps().add_value(40).add(host_variable, PARAM).add_value(0);
        EXPECT_EQ(launch_with(maps, increment_id, -1, version5), 0);
        const fake_launch *seen = fake_latest_launch();
        EXPECT_EQ(seen->launch.argument_count, 3U);
        EXPECT_EQ(seen->arguments[0], 40U);
        EXPECT_EQ(seen->arguments[2], UINT64_MAX);
        EXPECT_EQ(device_value_of(host_variable), 8U);
    });
}

TEST(KernelArguments, OtherVersionsAreRefusedByName)
{
    for (uint32_t version : {0, 1, 2, 4, 6, 3})
        expect_error(version == 3 ? "CUDA-style" : "version " + std::to_string(version), [&] {
            load_library("fake");
            Maps maps;
            launch_with(maps, increment_id, -1, [&](__tgt_kernel_arguments &arguments) {
                arguments.Version = version;
                arguments.Flags = version == 3 ? 2 : 0;
            });
        });
}

/* As after `target nowait map(p[0:1])`, once the variable p has gone. */
TEST(Attach, APointerThatIsNotPresentIsNeverRead)
{
    expect_success([] {
        load_library("fake");
        void *gone = mmap(nullptr, 8, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        uint64_t value = 1;
        Maps().add(value, TOFROM | PARAM).add(gone, &value, 8, ATTACH).launch(increment_id);
        EXPECT_EQ(value, 2U);
    });
}

TEST(Strided, BothDescriptorsNameTheSameElements)
{
    /* to(a[1:3][2:4:3]) from clang 22, from clang 23, and from clang 22 for 1-byte elements. */
    const std::array<Dimension, 3> descriptors[] = {{{{1, 3, 160}, {2, 4, 24}, {0, 1, 8}}},
                                                    {{{160, 3, 160}, {16, 4, 24}, {0, 8, 1}}},
                                                    {{{1, 3, 20}, {2, 4, 3}, {0, 1, 1}}}};
    for (size_t form = 0; form < 3; form++)
        expect_success([&] {
            load_library("fake");
            /* Another library's launches say nothing about this one's compiler. */
            Maps launch = Maps().add_value(0).add(host_variable, PARAM).add_value(0);
            launch_with(launch, increment_id, -1, [](auto &block) { block.Version = 5; });
            std::array<char, 1600> a{}, expected{};
            Maps().add(a, TO).enter();
            a.fill(1);
            Maps().add(&a, &descriptors[form], 3, TO | STRIDED).update();
            Maps().add(a, FROM).exit();
            size_t bytes = form < 2 ? 8 : 1;
            for (size_t i = 0; i < 12; i++)
                memset(&expected[((1 + i / 4) * 20 + 2 + i % 4 * 3) * bytes], 1, bytes);
            EXPECT_TRUE(a == expected) << form;
        });
    expect_error("overlaps itself", [] {
        load_library("fake");
        const Dimension backwards[] = {{4, 3, static_cast<uint64_t>(-8)}, {0, 1, 8}};
        Maps().add(&host_variable, backwards, 2, TO | STRIDED).update();
    });
}

TEST(Strided, NothingPastTheLastRecordIsRead)
{
    /* to(a[0:n:2]) of words: with n a constant, a variable, and a variable that happens to be 1. */
    for (auto [count, size] : {std::pair<uint64_t, size_t>{4, 2}, {4, 32}, {1, 8}})
        expect_exit(
            count == 1, count == 1 ? "how many dimensions" : "", [count = count, size = size] {
                load_library("fake");
                size_t page = getpagesize();
                char *pages = static_cast<char *>(mmap(nullptr, 2 * page, PROT_READ | PROT_WRITE,
                                                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
                ASSERT_EQ(mprotect(pages + page, page, PROT_NONE), 0);
                const Dimension records[] = {{0, count, 16}, {0, 1, 8}};
                std::array<uint64_t, 8> a{};
                Maps().add(a, TO).enter();
                a.fill(1);
                void *last = memcpy(pages + page - sizeof records, records, sizeof records);
                Maps().add(&a, last, size, TO | STRIDED).update();
                Maps().add(a, FROM).exit();
                EXPECT_EQ(a, (std::array<uint64_t, 8>{1, 0, 1, 0, 1, 0, 1, 0}));
            });
}

/* The fake device has 10 units that each hold 1024 threads, in warps of 32. */
TEST(Grid, FollowsTheClausesTheKernelAndTheLoop)
{
    struct Case {
        const char *what;
        int mode, max_threads, reduction_bytes;
        int teams;
        uint32_t threads;
        uint64_t trips;
        std::pair<uint32_t, uint32_t> grid;
        const char *variable = "FERRY_TUNING", *value = "team_threads=256,loop_waves=16";
    };
    const int NO_LOOP = MODE_SPMD | MODE_NO_LOOP;
    const Case cases[] = {
        {"clauses", MODE_SPMD, 0, 0, 7, 96, 1000000, {7, 96}},
        {"the kernel's bound", MODE_SPMD, 128, 0, 7, 512, 0, {7, 128}},
        {"the device's bounds", MODE_SPMD, 0, 0, INT32_MAX, 5000, 0, {1 << 20, 1024}},
        {"no teams construct", MODE_SPMD, 0, 0, -1, 0, 0, {1, 256}},
        {"no loop", MODE_SPMD, 0, 0, 0, 0, 0, {40, 256}},
        {"a short loop", MODE_SPMD, 0, 0, 0, 0, 600, {10, 64}},
        {"a middling loop", MODE_SPMD, 0, 0, 0, 0, 25601, {101, 256}},
        {"the longest loop", MODE_SPMD, 0, 0, 0, 0, UINT64_MAX, {640, 256}},
        {"a reduction", MODE_SPMD, 0, 8, 0, 0, 1000000, {40, 256}},
        {"a generic kernel", MODE_GENERIC, 0, 0, 0, 64, 9, {9, 96}},
        {"a bounded generic kernel", MODE_GENERIC, 128, 0, 0, 0, 9, {9, 128}},
        {"one made SPMD", MODE_GENERIC | MODE_SPMD, 0, 0, 0, 64, 9, {9, 64}},
        {"a thread per iteration", NO_LOOP, 0, 0, 0, 0, 2560001, {10001, 256}},
        {"a bare kernel", 0, 0, 0, 3, 5, 1000, {3, 5}},
        {"OMP_NUM_TEAMS", MODE_SPMD, 0, 0, 0, 0, 1000000, {5, 256}, "OMP_NUM_TEAMS", "5"},
        {"its thread limit", MODE_SPMD, 0, 0, 2, 0, 0, {2, 64}, "OMP_TEAMS_THREAD_LIMIT", "64"},
        {"too many for a thread each", NO_LOOP, 0, 0, 0, 0, uint64_t{1} << 40, {0, 0}}};
    for (const Case &c : cases)
        expect_exit(!c.grid.first, c.grid.first ? "" : "teams-oversubscription", [&] {
            setenv(c.variable, c.value, 1);
            fake.configuration.mode = c.mode;
            fake.configuration.max_threads = c.max_threads;
            fake.configuration.reduction_record_bytes = c.reduction_bytes;
            load_library("fake");
            Maps maps = Maps().add(host_variable, PARAM);
            launch_with(maps, increment_id, c.teams, [&](__tgt_kernel_arguments &arguments) {
                arguments.NumTeams[0] = c.teams;
                arguments.ThreadLimit[0] = c.threads;
                arguments.Tripcount = c.trips;
            });
            const ferry_launch &launch = fake_latest_launch()->launch;
            EXPECT_EQ(std::pair(launch.teams[0], launch.threads[0]), c.grid) << c.what;
        });
}

/* Between any two of the host (-1) and two devices, against a loop over the elements. */
void copy_random_box(std::mt19937_64 &random)
{
    size_t rank = 1 + random() % 5, element_bytes = 1 + random() % 9, elements = 1;
    std::vector<size_t> volume(rank), offsets[2], dimensions[2], bytes(2, element_bytes);
    for (size_t &count : volume) {
        elements *= count = random() % 40 ? 1 + random() % (rank < 3 ? 60 : 4) : 0;
        for (int side : {0, 1}) {
            offsets[side].push_back(random() % 2);
            dimensions[side].push_back(offsets[side].back() + count + random() % 2);
            bytes[side] *= dimensions[side].back();
        }
    }
    std::vector<uint8_t> data[2];
    void *memory[2];
    int devices[2];
    for (int side : {0, 1}) {
        data[side].resize(++bytes[side]);
        std::generate(data[side].begin(), data[side].end(), std::ref(random));
        devices[side] = static_cast<int>(random() % 3) - 1;
        memory[side] = omp_target_alloc(bytes[side], devices[side]);
        omp_target_memcpy(memory[side], data[side].data(), bytes[side], 0, 0, devices[side], -1);
    }
    for (size_t element = 0; element < elements; element++) {
        size_t at[2] = {0, 0};
        for (size_t i = 0, rest = element; i < rank; rest /= volume[i++])
            for (int side : {0, 1})
                at[side] = at[side] * dimensions[side][i] + offsets[side][i] + rest % volume[i];
        memcpy(&data[0][at[0] * element_bytes], &data[1][at[1] * element_bytes], element_bytes);
    }
    int status =
        omp_target_memcpy_rect(memory[0], memory[1], element_bytes, static_cast<int>(rank),
                               volume.data(), offsets[0].data(), offsets[1].data(),
                               dimensions[0].data(), dimensions[1].data(), devices[0], devices[1]);
    std::vector<uint8_t> actual(bytes[0]);
    omp_target_memcpy(actual.data(), memory[0], bytes[0], 0, 0, -1, devices[0]);
    EXPECT_TRUE(status == 0 && actual == data[0]) << testing::PrintToString(volume);
    for (int side : {0, 1})
        omp_target_free(memory[side], devices[side]);
}

TEST(Boxes, AgreeWithALoop)
{
    for (const char *device : {"host", "fake"})
        expect_success([&] {
            setenv("FERRY_TUNING", "staging_slot_bytes=4k,staging_slots=2", 1);
            load_library(device);
            std::mt19937_64 random(3); // NOLINT(bugprone-random-generator-seed): it must repeat
            for (int i = 0; i < 400; i++)
                copy_random_box(random);
        });
}

TEST(Boxes, ThatDoNotFitAreRefused)
{
    expect_exit(0, "do not fit", [] {
        load_library("host");
        char bytes[64] = {};
        const size_t small[] = {4, 4}, huge[] = {4, SIZE_MAX / 2}, one[] = {0, 1}, none[] = {0, 0};
        EXPECT_NE(omp_target_memcpy_rect(bytes, bytes, 1, 2, small, one, none, small, small, 0, 0),
                  0);
        EXPECT_NE(omp_target_memcpy_rect(bytes, bytes, 8, 2, small, none, none, huge, huge, 0, 0),
                  0);
    });
}

TEST(Plugins, AreFoundByFileOrFolderAndOpenedAtFirstUse)
{
    std::string file = FAKE_PLUGIN;
    for (const std::string &path : {file, ":" + file.substr(0, file.rfind('/')) + "/:"})
        expect_success([&] {
            setenv("FERRY_PLUGIN_PATH", path.c_str(), 1);
            load_library("fake");
            EXPECT_EQ(fake.calls, 0U);
            EXPECT_EQ(omp_get_num_devices(), 2);
            EXPECT_EQ(fake.live_objects, 0U);
            EXPECT_EQ(incremented_on_device(1), 2U);
        });
}

TEST(Plugins, ABrokenOneIsNamedAndTheOthersStillWork)
{
    const std::pair<const char *, void (*)()> faults[] = {
        {"interface version 2", [] { fake.table.abi_version = 2; }},
        {"has no 'launch'", [] { fake.table.launch = nullptr; }},
        {"has no 'wait'", [] { fake.table.wait = nullptr; }},
        {"has no 'copy'", [] { fake.table.struct_size = offsetof(ferry_plugin, copy); }},
        {"has no 'name'", [] { fake.table.struct_size = 0; }},
        {"probe failed on demand", [] { fake.failing_call = 1; }},
        {"warp_size", [] { fake.device.warp_size = 0; }},
        {"compute_units", [] { fake.device.compute_units = 0; }},
        {"alignment", [] { fake.device.alignment = 24; }},
        {"No such file", [] { setenv("FERRY_PLUGIN_PATH", IMAGE_FOLDER "/absent", 1); }},
        {"ferry_plugin_entry", [] { setenv("FERRY_PLUGIN_PATH", IMAGE_FOLDER "/host.img", 1); }}};
    for (const auto &fault : faults)
        expect_exit(0, fault.first, [&] {
            setenv("FERRY_HOST_DEVICES", "1", 1);
            load_library("host");
            load_library("fake");
            fault.second();
            EXPECT_EQ(omp_get_num_devices(), 1);
            EXPECT_EQ(incremented_on_device(1), 2U);
        });
}

TEST(Plugins, OneWithNoDeviceLeavesItsOwnFormatToTheHost)
{
    expect_success([] {
        fake.failing_call = 1;
        fake.failure = FERRY_UNSUPPORTED;
        load_library("fake");
        __tgt_kernel_arguments arguments = Maps().arguments();
        EXPECT_NE(__tgt_target_kernel(&somewhere, -1, -1, 0, &increment_id, &arguments), 0);
    });
}

TEST(Plugins, AShortTableWillDoIfItHasAllThatTheDeviceNeeds)
{
    expect_success([] {
        fake.device.traits = FERRY_DEVICE_IMMEDIATE;
        fake.table.struct_size = offsetof(ferry_plugin, mark);
        load_library("fake");
        EXPECT_EQ(incremented_on_device(1), 2U);
        EXPECT_EQ(fake.waits, 0U);
    });
}

} // namespace
