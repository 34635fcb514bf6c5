/* Plays the compiler's part: registers images and issues constructs through the real ABI. The core
 * reads its settings and finds its devices once, so each test uses it in a child process. */
#ifndef FERRY_UNITTESTS_CORE_HARNESS_H
#define FERRY_UNITTESTS_CORE_HARNESS_H

#include "fake_plugin.h"
#include "probes.h"
#include <array>
#include <fstream>
#include <functional>
#include <gtest/gtest.h>
#include <omp.h>
#include <omptarget.h>
#include <sstream>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

extern "C" {
struct kmp_task {
    void *shared;
    int32_t (*function)(int32_t, kmp_task *);
    void *reserved[3];
};
int32_t __kmpc_global_thread_num(const __tgt_ident *);
kmp_task *__kmpc_omp_target_task_alloc(const __tgt_ident *, int32_t, int32_t, size_t, size_t,
                                       int32_t (*)(int32_t, kmp_task *), int64_t);
int32_t __kmpc_omp_task(const __tgt_ident *, int32_t, kmp_task *);
int32_t __kmpc_omp_taskwait(const __tgt_ident *, int32_t);
}

constexpr int64_t ALLOC = 0, TO = OMP_TGT_MAPTYPE_TO, FROM = OMP_TGT_MAPTYPE_FROM,
                  TOFROM = TO | FROM, ALWAYS = OMP_TGT_MAPTYPE_ALWAYS,
                  DELETE = OMP_TGT_MAPTYPE_DELETE, PTR_AND_OBJ = OMP_TGT_MAPTYPE_PTR_AND_OBJ,
                  PARAM = OMP_TGT_MAPTYPE_TARGET_PARAM, PRIVATE = OMP_TGT_MAPTYPE_PRIVATE,
                  LITERAL = OMP_TGT_MAPTYPE_LITERAL, IMPLICIT = OMP_TGT_MAPTYPE_IMPLICIT,
                  PRESENT = OMP_TGT_MAPTYPE_PRESENT, HOLD = OMP_TGT_MAPTYPE_OMPX_HOLD,
                  ATTACH = OMP_TGT_MAPTYPE_ATTACH, STRIDED = OMP_TGT_MAPTYPE_NON_CONTIG;

constexpr int64_t member_of(size_t parent)
{
    return static_cast<int64_t>(uint64_t{parent + 1} << OMP_TGT_MAPTYPE_MEMBER_SHIFT);
}

inline std::string read_file(const std::string &path)
{
    std::ostringstream text;
    text << std::ifstream(path).rdbuf();
    return text.str();
}

struct Outcome {
    int status; /* as a shell gives it */
    std::string errors;
};

enum { EXIT_EXPECTATION_FAILED = 3 };

inline Outcome run_in_child(const std::function<void()> &body)
{
    int errors = memfd_create("errors", 0);
    fflush(nullptr);
    int failures =
        testing::UnitTest::GetInstance()->current_test_info()->result()->total_part_count();
    pid_t child = fork();
    if (child == 0) {
        dup2(errors, STDERR_FILENO);
        alarm(getenv("FERRY_TEST_SEEDS") || getenv("FERRY_TEST_FULL_SIZE") ? 0 : 120);
        setenv("KMP_BLOCKTIME", "0", 1);
        setenv("LIBOMP_NUM_HIDDEN_HELPER_THREADS", "2", 1);
        body();
        const auto *result = testing::UnitTest::GetInstance()->current_test_info()->result();
        exit(result->total_part_count() > failures ? EXIT_EXPECTATION_FAILED : 0);
    }
    int status = 0;
    waitpid(child, &status, 0);
    Outcome outcome{WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
                    read_file("/proc/self/fd/" + std::to_string(errors))};
    close(errors);
    return outcome;
}

/* `message` must be in what the child prints; if it is empty, the child must print nothing. */
inline void expect_exit(int status, const std::string &message, const std::function<void()> &body)
{
    Outcome outcome = run_in_child(body);
    bool is_heard = message.empty() ? outcome.errors.empty()
                                    : outcome.errors.find(message) != std::string::npos;
    EXPECT_TRUE(outcome.status == status && is_heard)
        << "wanted status " << status << " and '" << message << "', but got status "
        << outcome.status << " and:\n"
        << outcome.errors;
}

inline void expect_success(const std::function<void()> &body)
{
    expect_exit(0, "", body);
}

inline void expect_error(const std::string &message, const std::function<void()> &body)
{
    expect_exit(1, message, body);
}

/* The ids of the kernels in device/kernels.c, and the host's side of its variable. */
inline char increment_id, exchange_id, argv_id;
inline uint64_t host_variable;
constexpr int64_t NO_INDEX = INT64_MIN;

inline __tgt_offload_entry offload_entry(void *address, const char *name, uint64_t size = 0)
{
    return {0, 1, 1, 0, address, name, size, 0, nullptr};
}

/* "fake", or an image that the build made: "host", "sm_90" or "gfx90a". */
inline std::string image_for(const std::string &device)
{
    if (device == "fake")
        return FAKE_IMAGE;
    std::string path = IMAGE_FOLDER "/" + device + ".img";
    setenv("FERRY_SIM_TWINS", (path + ".twins").c_str(), 1);
    setenv(device == "sm_90" ? "FERRY_SIM_CUDA" : "FERRY_SIM_HSA", device.c_str(), 1);
    return read_file(path);
}

struct Library {
    std::string bytes;
    std::vector<__tgt_offload_entry> entries{
        offload_entry(&increment_id, "increment"), offload_entry(&exchange_id, "exchange"),
        offload_entry(&argv_id, "add_through_argv"),
        offload_entry(&host_variable, "variable", sizeof host_variable)};
    std::vector<int64_t> requirements;
    __tgt_device_image image{};
    __tgt_bin_desc descriptor{};

    /* Never destroyed, like a program's own. */
    static Library &make(const std::string &device)
    {
        static auto *all = new std::vector<Library *>;
        if (device == "fake")
            setenv("FERRY_PLUGIN_PATH", FAKE_PLUGIN, 0);
        all->push_back(new Library);
        all->back()->bytes = image_for(device);
        return *all->back();
    }

    __tgt_bin_desc *describe()
    {
        const __tgt_offload_entry *end = entries.data() + entries.size();
        image = {bytes.data(), bytes.data() + bytes.size(), entries.data(), end};
        descriptor = {1,
                      &image,
                      entries.data(),
                      end,
                      requirements.data(),
                      requirements.data() + requirements.size()};
        return &descriptor;
    }
};

inline Library &load_library(const std::string &device)
{
    Library &library = Library::make(device);
    __tgt_register_lib(library.describe());
    return library;
}

using Mapper = void(void *handle, void *base, void *begin, int64_t size, int64_t type,
                    const void *name);

inline const __tgt_ident somewhere = {{}, ";solver.c;step;12;3;;"};

struct Maps {
    std::vector<void *> bases, begins, mappers;
    std::vector<int64_t> sizes, types;
    int device = -1;

    Maps &add(const void *base, const void *begin, size_t bytes, int64_t type,
              Mapper *mapper = nullptr)
    {
        bases.push_back(const_cast<void *>(base));
        begins.push_back(const_cast<void *>(begin));
        mappers.push_back(reinterpret_cast<void *>(mapper));
        sizes.push_back(static_cast<int64_t>(bytes));
        types.push_back(type);
        return *this;
    }

    template <typename Object> Maps &add(Object &object, int64_t type)
    {
        return add(&object, &object, sizeof object, type);
    }

    Maps &add_value(uint64_t value)
    {
        void *bits = reinterpret_cast<void *>(value);
        return add(bits, bits, sizeof value, LITERAL | PARAM);
    }

    void issue(decltype(__tgt_target_data_begin_mapper) *construct)
    {
        construct(&somewhere, device, static_cast<int32_t>(bases.size()), bases.data(),
                  begins.data(), sizes.data(), types.data(), nullptr, mappers.data());
    }

    void enter()
    {
        issue(__tgt_target_data_begin_mapper);
    }

    void exit()
    {
        issue(__tgt_target_data_end_mapper);
    }

    void update()
    {
        issue(__tgt_target_data_update_mapper);
    }

    __tgt_kernel_arguments arguments(uint64_t flags = 0)
    {
        return {3,
                static_cast<uint32_t>(bases.size()),
                bases.data(),
                begins.data(),
                sizes.data(),
                types.data(),
                nullptr,
                mappers.data(),
                0,
                flags,
                {},
                {},
                0};
    }

    void launch(char &region, uint64_t flags = 0)
    {
        __tgt_kernel_arguments block = arguments(flags);
        if (__tgt_target_kernel(&somewhere, device, -1, 0, &region, &block) != 0)
            ADD_FAILURE() << "the region was left to the host";
    }
};

/* Runs work as the target tasks of `nowait` constructs. */
class Tasks
{
public:
    void start(std::function<void()> work)
    {
        auto *shared = new Shared{std::move(work), this};
        kmp_task *task =
            __kmpc_omp_target_task_alloc(&somewhere, thread, 0, sizeof *task, 0, run, -1);
        __atomic_store_n(&task->shared, shared, __ATOMIC_RELEASE);
        __kmpc_omp_task(&somewhere, thread, task);
    }

    void wait()
    {
        __kmpc_omp_taskwait(&somewhere, thread);
        __atomic_load_n(&finished, __ATOMIC_ACQUIRE);
    }

private:
    struct Shared {
        std::function<void()> work;
        Tasks *tasks;
    };

    /* The atomics repeat orderings that libomp gives, where ThreadSanitizer can see them. */
    static int32_t run(int32_t, kmp_task *task)
    {
        auto *shared = static_cast<Shared *>(__atomic_load_n(&task->shared, __ATOMIC_ACQUIRE));
        shared->work();
        int *count = &shared->tasks->finished;
        delete shared;
        __atomic_fetch_add(count, 1, __ATOMIC_RELEASE);
        return 0;
    }

    int32_t thread = __kmpc_global_thread_num(&somewhere);
    int finished = 0;
};

/* With `declare mapper(Node n) map(n, n.data[0:Node::LENGTH])`. */
struct Node {
    enum { WORDS = 4, POINTER_WORD = 1, LENGTH = 2 };
    uint64_t before;
    uint64_t *data;
    uint64_t after[2];
};

/* Makes the calls that clang 22's function for that mapper makes. */
inline void map_nodes(void *handle, void *base, void *begin, int64_t size, int64_t type,
                      const void *name)
{
    auto push_whole = [&] {
        if (size > static_cast<int64_t>(sizeof(Node)))
            __tgt_push_mapper_component(handle, base, begin, size, (type & ~TOFROM) | IMPLICIT,
                                        const_cast<void *>(name));
    };
    if (!(type & DELETE))
        push_whole();
    Node *nodes = static_cast<Node *>(begin);
    size_t count = size / sizeof(Node);
    for (Node *node = nodes; node != nodes + count; node++) {
        int64_t member = member_of(__tgt_mapper_num_components(handle)) | (type & TOFROM);
        __tgt_push_mapper_component(handle, node, node, sizeof *node, 0, nullptr);
        __tgt_push_mapper_component(handle, node, node, sizeof *node, member, nullptr);
        __tgt_push_mapper_component(handle, static_cast<void *>(&node->data), node->data,
                                    Node::LENGTH * sizeof(uint64_t), member | PTR_AND_OBJ, nullptr);
    }
    if (type & DELETE)
        push_whole();
}

/* One dimension of a strided section. */
struct Dimension {
    uint64_t offset, count, stride;
};

#endif
