/* Random programs, run through the ABI and through the model, and compared after every construct.
 * FERRY_TEST_SEEDS sets how many programs each test runs. */
#include "model.h"
#include <random>
#include <thread>

namespace
{

/* A construct's clauses, as the specification and as a compiler see them. */
struct Clauses {
    Model::Items items;
    Maps maps;
    std::list<std::array<Dimension, 3>> sections;
};

class RandomProgram
{
public:
    explicit RandomProgram(unsigned seed) : random(seed), words(ALL_WORDS)
    {
        for (uint64_t &word : words)
            word = random();
        for (int &target : targets)
            target = pick(ARRAYS) * ARRAY_PITCH;
        for (int node = 0; node < NODE_COUNT; node++)
            words[pointer_of(node)] = reinterpret_cast<uint64_t>(&words[targets[node]]);
        model.host.assign(words.begin(), words.end());
        history << "seed " << seed << "\n";
    }

    void run(int steps)
    {
        report = static_cast<uint64_t *>(omp_target_alloc(2 * WORD, 0));
        for (int i = 0; i < steps && problem.empty(); i++) {
            step();
            compare();
        }
        while (!model.device.empty() && problem.empty())
            remove(model.device.front());
        omp_target_free(report, 0);
        if (!problem.empty())
            ADD_FAILURE() << history.str() << problem;
    }

private:
    /* Small arrays, then one that spans several staging slots, then an array of nodes. */
    enum { ARRAYS = 6, ARRAY_WORDS = 24, ARRAY_PITCH = 26, WORD = sizeof(uint64_t) };
    enum { LARGE = ARRAYS * ARRAY_PITCH, LARGE_WORDS = 1440, ROW_WORDS = 48 };
    enum { NODES = LARGE + LARGE_WORDS + 2, NODE_COUNT = 6 };
    enum { ALL_WORDS = NODES + NODE_COUNT * Node::WORDS + 1 };
    enum Kind { TARGET, DATA, ENTER, EXIT, UPDATE };

    std::mt19937_64 random;
    std::vector<uint64_t> words;
    std::array<int, NODE_COUNT> targets{};
    Model model;
    std::vector<Clauses> open_regions;
    uint64_t *report = nullptr;
    std::ostringstream history;
    std::string problem;

    int pick(int count)
    {
        return static_cast<int>(random() % count);
    }

    int64_t rarely(int64_t bits)
    {
        return pick(6) == 0 ? bits : 0;
    }

    void check(bool holds, const char *claim, int address)
    {
        if (!holds && problem.empty())
            problem =
                std::string("expected that ") + claim + ", at word " + std::to_string(address);
    }

    static int pointer_of(int node)
    {
        return NODES + node * Node::WORDS + Node::POINTER_WORD;
    }

    static bool is_pointer(int address)
    {
        return address >= NODES && (address - NODES) % Node::WORDS == Node::POINTER_WORD;
    }

    int target_of(int pointer) const
    {
        return targets[(pointer - NODES) / Node::WORDS];
    }

    int64_t pick_type(Kind kind, int64_t motion)
    {
        if (kind == UPDATE)
            return motion | rarely(PRESENT);
        int64_t modifiers = rarely(ALWAYS) | rarely(PRESENT);
        if (kind == ENTER)
            return modifiers | (pick(4) ? TO : ALLOC);
        if (kind == EXIT)
            return modifiers | std::array<int64_t, 4>{FROM, FROM, ALLOC, DELETE}[pick(4)];
        return modifiers | pick(4) | rarely(HOLD);
    }

    /* Often within what is present, or most constructs would not conform. */
    ListItem pick_section(int base, int length, int64_t type)
    {
        int begin = base + pick(length), limit = base + length;
        if (const Storage *storage = model.find(begin, begin + 1); storage && pick(8))
            limit = std::min(limit, storage->end);
        else if (pick(3) == 0)
            return {base, base, limit, type};
        return {base, begin, begin + 1 + pick(limit - begin), type};
    }

    void add(Clauses &clauses, const ListItem &item, int64_t bits = 0, Mapper *mapper = nullptr)
    {
        clauses.items.push_back(item);
        clauses.maps.add(&words[bits & PTR_AND_OBJ ? item.pointer : item.base], &words[item.begin],
                         (item.end - item.begin) * WORD, item.type | bits, mapper);
    }

    /* node.data[...], in clang 22's form or, under a parent entry, in clang 19's. */
    void add_pointee(Clauses &clauses, int node, int64_t type, Kind kind)
    {
        ListItem item = pick_section(targets[node], ARRAY_WORDS, type);
        item.pointer = pointer_of(node);
        int parent = NODES + node * Node::WORDS;
        if (pick(2)) {
            add(clauses, {parent, item.pointer, item.pointer + 1, type & (HOLD | PRESENT)});
            item.always_attaches = true;
            add(clauses, item, PTR_AND_OBJ | member_of(clauses.maps.bases.size() - 1));
            return;
        }
        if (pick(2))
            add(clauses, {parent, parent, parent + Node::WORDS, type});
        item.always_attaches = rarely(1);
        add(clauses, item);
        if (kind != UPDATE)
            clauses.maps.add(&words[item.pointer], &words[item.begin], WORD,
                             ATTACH | (item.always_attaches ? ALWAYS : 0));
    }

    /* node.before and node.after[0], whose parent entry spans the pointer between them. */
    void add_members(Clauses &clauses, int node, int64_t type, int64_t other_type)
    {
        int base = NODES + node * Node::WORDS;
        int64_t member = member_of(clauses.maps.bases.size());
        add(clauses, {base, base, base + 3, type & (HOLD | PRESENT)});
        add(clauses, {base, base, base + 1, type}, member);
        add(clauses, {base, base + 2, base + 3, (other_type & ~HOLD) | (type & HOLD)}, member);
    }

    void add_mapper(Clauses &clauses, int first, int64_t type)
    {
        int last = first + 1 + pick(NODE_COUNT - first);
        add(clauses, {NODES, NODES + first * Node::WORDS, NODES + last * Node::WORDS, type}, 0,
            map_nodes);
        for (int node = first; node < last; node++)
            clauses.items.push_back({targets[node], targets[node], targets[node] + Node::LENGTH,
                                     type, pointer_of(node), true});
    }

    /* Of the large array or the nodes, as a matrix. Before clang 23 the offsets are indices. */
    void add_strided(Clauses &clauses, int64_t type)
    {
        bool of_nodes = pick(3) == 0, in_bytes = pick(2);
        int base = of_nodes ? int{NODES} : int{LARGE};
        int width = of_nodes ? int{Node::WORDS} : int{ROW_WORDS};
        int height = of_nodes ? int{NODE_COUNT} : LARGE_WORDS / ROW_WORDS;
        int row = pick(height), row_step = in_bytes || row == 0 ? 1 + pick(3) : 1;
        int column = pick(width), column_step = 1 + pick(3);
        int rows = 1 + pick((height - row - 1) / row_step + 1);
        int columns = 1 + pick((width - column - 1) / column_step + 1);
        for (int i = 0; i < rows * columns; i++) {
            int at =
                base + (row + i / columns * row_step) * width + column + i % columns * column_step;
            clauses.items.push_back({base, at, at + 1, type});
        }
        auto dimension = [&](uint64_t index, uint64_t count, uint64_t step, uint64_t pitch) {
            return Dimension{in_bytes ? index * pitch : index, count, step * pitch};
        };
        clauses.sections.push_back({dimension(row, rows, row_step, width * WORD),
                                    dimension(column, columns, column_step, WORD),
                                    in_bytes ? Dimension{0, WORD, 1} : Dimension{0, 1, WORD}});
        /* The size counts the dimensions, unless the innermost length is a variable. */
        bool is_ambiguous = columns <= 2; /* the size could also be a count, and is refused */
        size_t size = in_bytes || pick(2) || is_ambiguous ? 3 : columns * WORD;
        clauses.maps.add(&words[base], &clauses.sections.back(), size, type | STRIDED);
    }

    void add_clauses(Clauses &clauses, Kind kind)
    {
        int64_t motion = pick(2) ? TO : FROM;
        bool names_pointer = false; /* one construct cannot attach a pointer in two ways */
        for (int count = 1 + pick(3); count > 0; count--) {
            int64_t type = pick_type(kind, motion);
            int form = pick(9), node = pick(NODE_COUNT);
            if (form < 2 && !std::exchange(names_pointer, true))
                add_pointee(clauses, node, type, kind);
            else if (form == 2 && !std::exchange(names_pointer, true))
                add_mapper(clauses, node, type);
            else if (form == 3)
                add_members(clauses, node, type, pick_type(kind, motion));
            else if (form == 4)
                add(clauses, pick_section(LARGE, LARGE_WORDS, type));
            else if (form < 7 && kind == UPDATE)
                add_strided(clauses, type);
            else if (form == 5 && kind == TARGET)
                add(clauses,
                    pick_section(pick(ARRAYS) * ARRAY_PITCH, ARRAY_WORDS, type | IMPLICIT));
            else
                add(clauses, pick_section(pick(ARRAYS) * ARRAY_PITCH, ARRAY_WORDS, type));
        }
    }

    void record(const char *construct, const Clauses &clauses)
    {
        history << construct;
        for (size_t i = 0; i < std::min<size_t>(clauses.items.size(), 12); i++) {
            const ListItem &item = clauses.items[i];
            history << " [" << item.begin << "," << item.end << "):0x" << std::hex << item.type
                    << std::dec << (item.pointer < 0 ? "" : "@" + std::to_string(item.pointer));
        }
        history << "\n";
    }

    void step()
    {
        for (int i = 0; i < 40; i++) {
            int address = pick(3)   ? pick(LARGE)
                          : pick(2) ? NODES + pick(ALL_WORDS - NODES)
                                    : pick(NODES);
            if (!is_pointer(address))
                model.host[address] = words[address] = random();
        }
        if (!open_regions.empty() && pick(6) == 0 && model.conforms(open_regions.back().items)) {
            leave(open_regions.back());
            open_regions.pop_back();
            return;
        }
        if (!model.device.empty() && pick(12) == 0 && model.device.front().holds == 0)
            return remove(model.device.front());

        Kind kind = std::array{TARGET, TARGET, DATA, ENTER, EXIT, EXIT, UPDATE, UPDATE}[pick(8)];
        Clauses clauses;
        do {
            clauses = {};
            add_clauses(clauses, kind);
        } while (!model.conforms(clauses.items));
        if (kind == TARGET) {
            /* A repeat takes whatever short cuts the first run has prepared. */
            for (int runs = 1 + pick(3); runs > 0 && problem.empty(); runs--) {
                run_region(clauses);
                compare();
            }
        } else if (kind == EXIT) {
            leave(clauses);
        } else if (kind == UPDATE) {
            record("update", clauses);
            model.update(clauses.items);
            clauses.maps.update();
        } else {
            begin_data(clauses, kind);
        }
    }

    void begin_data(Clauses &clauses, Kind kind)
    {
        record(kind == DATA ? "data" : "enter", clauses);
        /* A zero-length section maps nothing, and keeps nothing mapped. */
        if (uint64_t *empty = &words[pick(LARGE)]; kind == DATA && pick(2))
            clauses.maps.add(empty, empty, 0, TOFROM);
        model.enter(clauses.items);
        clauses.maps.enter();
        for (ListItem &item : clauses.items)
            item.type &= ~PRESENT;
        for (int64_t &type : clauses.maps.types)
            type &= ~PRESENT;
        if (kind == DATA)
            open_regions.push_back(clauses);
    }

    void leave(Clauses &clauses)
    {
        record("exit", clauses);
        model.exit(clauses.items);
        clauses.maps.exit();
    }

    void remove(const Storage &storage)
    {
        Clauses clauses;
        add(clauses, {storage.base, storage.begin, storage.end, storage.holds ? HOLD : DELETE});
        leave(clauses);
        compare();
    }

    /* What the kernel is to do, and what it must then find. */
    struct Access {
        int64_t outer = NO_INDEX, inner = NO_INDEX;
        Word *word = nullptr;
        Word argument;
    };

    Access reach_through(Storage &storage, int base, int begin, int end)
    {
        begin = std::max(begin, storage.begin);
        int address = begin + pick(std::min(end, storage.end) - begin);
        for (auto [pointer, id] : storage.attached)
            if (Storage *target = model.with_id(id); target && pick(2)) {
                int word = target->begin + pick(target->end - target->begin);
                return {pointer - base, word - target_of(pointer), &target->at(word), {}};
            }
        if (is_pointer(address))
            return {};
        return {address - base, NO_INDEX, &storage.at(address), {}};
    }

    /* The kernel's pointer comes from the first clause, a bare pointer or a firstprivate array. */
    Access pick_access(Clauses &clauses, Word &private_word)
    {
        int form = pick(4), address = pick(LARGE);
        if (form == 0) {
            clauses.maps.add(&words[address], &words[address], 0, PARAM | IMPLICIT);
            std::vector<Storage *> matches = model.matches(address);
            if (matches.size() == 1)
                return reach_through(*matches[0], address, 0, ALL_WORDS);
            auto host_value = reinterpret_cast<uint64_t>(&words[address]);
            return {NO_INDEX, NO_INDEX, nullptr, matches.empty() ? Word(host_value) : Word()};
        }
        if (form == 1) {
            int length = 1 + pick(pick(4) ? 8 : LARGE_WORDS), index = pick(length);
            clauses.maps.add(&words[address], &words[address], length * WORD, PARAM | PRIVATE | TO);
            private_word = words[address + index];
            return {index, NO_INDEX, &private_word, {}};
        }
        const ListItem &item = clauses.items[0];
        clauses.maps.types[0] |= PARAM;
        return reach_through(model.storage_of(item), item.base, item.begin, item.end);
    }

    void run_region(Clauses clauses)
    {
        record("target", clauses);
        model.enter(clauses.items);
        Word private_word;
        Access access = pick_access(clauses, private_word);
        uint64_t value = random();
        Word expected = access.word ? std::exchange(*access.word, value) : Word();
        model.exit(clauses.items);

        Maps maps;
        maps.add_value(reinterpret_cast<uint64_t>(report));
        maps.add_value(access.outer).add_value(access.inner).add_value(value);
        for (size_t i = 0; i < clauses.maps.bases.size(); i++) {
            int64_t type = clauses.maps.types[i];
            maps.add(clauses.maps.bases[i], clauses.maps.begins[i], clauses.maps.sizes[i],
                     type >= member_of(0) ? type + member_of(3) : type,
                     reinterpret_cast<Mapper *>(clauses.maps.mappers[i]));
        }
        if (pick(8)) {
            maps.launch(exchange_id);
        } else {
            history << "  nowait\n";
            Tasks tasks;
            tasks.start([&] { maps.launch(exchange_id, OMP_TGT_KERNEL_NOWAIT); });
            tasks.wait();
        }
        std::vector<uint64_t> seen = download(report, 2);
        check(seen[0] == access.argument.value_or(seen[0]), "an unmatched pointer is unchanged", 0);
        check(seen[1] == expected.value_or(seen[1]), "the kernel reads the right word", 0);
    }

    std::vector<uint64_t> download(const void *address, int count)
    {
        std::vector<uint64_t> copy(count);
        check(omp_target_memcpy(copy.data(), address, count * WORD, 0, 0, -1, 0) == 0,
              "device memory can be read", 0);
        return copy;
    }

    uint64_t *device_address(int address)
    {
        return static_cast<uint64_t *>(omp_get_mapped_ptr(&words[address], 0));
    }

    void compare_storage(Storage &storage)
    {
        uint64_t *copy = device_address(storage.begin);
        check(copy && device_address(storage.end - 1) == copy + (storage.end - 1 - storage.begin),
              "storage is present and contiguous", storage.begin);
        if (!problem.empty())
            return;
        std::vector<uint64_t> actual = download(copy, storage.end - storage.begin);
        for (int i = storage.begin; i < storage.end; i++) {
            uint64_t word = actual[i - storage.begin];
            if (!is_pointer(i) || !storage.attached.count(i))
                check(word == storage.at(i).value_or(word), "the device has the right value", i);
            else if (const Storage *target = model.with_id(storage.attached[i]))
                check(word + (target->begin - target_of(i)) * WORD ==
                          reinterpret_cast<uint64_t>(device_address(target->begin)),
                      "the pointer is attached", i);
        }
    }

    void compare()
    {
        for (int i = 0; i < ALL_WORDS; i++) {
            check(words[i] == model.host[i].value_or(words[i]), "the host has the right value", i);
            if (is_pointer(i)) /* an undefined value may have come back over it */
                words[i] = reinterpret_cast<uint64_t>(&words[target_of(i)]);
            model.host[i] = words[i];
        }
        for (Storage &storage : model.device)
            compare_storage(storage);
        for (int i = pick(3); i < ALL_WORDS; i += i < LARGE || i >= NODES - 40 ? 3 : 37)
            check((device_address(i) != nullptr) == (model.find(i, i + 1) != nullptr),
                  "just what is mapped is present", i);
    }
};

struct Conditions {
    const char *name, *device, *variable, *value;
    int threads, programs;
};

constexpr const char *TINY =
    "staging_slot_bytes=4100, staging_slots=2, copy_gap_bytes=64, direct_copy_bytes=256, spin_us=0";
constexpr const char *THRESHOLD = "LIBOMPTARGET_MEMORY_MANAGER_THRESHOLD";

const Conditions setups[] = {
    {"Cpu", "host", "FERRY_TUNING", "", 1, 32},
    {"CpuUnpooled", "host", THRESHOLD, "0", 1, 4},
    {"CpuThreads", "host", "FERRY_TUNING", "", 4, 2},
    {"Late", "fake", "FERRY_TUNING", "", 1, 8},
    {"LateUnpooled", "fake", THRESHOLD, "0", 1, 4},
    {"LateTinyStaging", "fake", "FERRY_TUNING", TINY, 1, 8},
    {"LateThreads", "fake", "FERRY_TUNING", TINY, 4, 2},
    {"SimCuda", "sm_90", "FERRY_TUNING", "", 1, 2},
    {"SimCudaTinyStagingThreads", "sm_90", "FERRY_TUNING", TINY, 3, 1},
    {"SimAmdgpu", "gfx90a", "FERRY_TUNING", "", 1, 2},
    {"SimAmdgpuTinyStagingThreads", "gfx90a", "FERRY_TUNING", TINY, 3, 1},
};

void run_programs(const Conditions &setup, int thread)
{
    const char *chosen = getenv("FERRY_TEST_SEEDS");
    long programs = chosen ? strtol(chosen, nullptr, 10) : setup.programs;
    for (int i = 0; i < programs && !testing::Test::HasFailure(); i++)
        RandomProgram((&setup - setups) * 1000000 + i * setup.threads + thread).run(120);
}

using Property = testing::TestWithParam<size_t>;

TEST_P(Property, AgreesWithTheModel)
{
    const Conditions &setup = setups[GetParam()];
    if (image_for(setup.device).empty())
        GTEST_SKIP() << "the plugin for " << setup.device << " was not built";
    expect_success([&] {
        setenv(setup.variable, setup.value, 1);
        load_library(setup.device);
        /* libomp stops its helper threads for good when any thread that it knows of ends. */
        pthread_barrier_t all_done;
        pthread_barrier_init(&all_done, nullptr, setup.threads);
        auto work = [&](int thread) {
            run_programs(setup, thread);
            pthread_barrier_wait(&all_done);
        };
        std::vector<std::thread> threads;
        for (int i = 1; i < setup.threads; i++)
            threads.emplace_back(work, i);
        work(0);
        for (std::thread &thread : threads)
            thread.join();
    });
}

INSTANTIATE_TEST_SUITE_P(, Property, testing::Range<size_t>(0, std::size(setups)),
                         [](const auto &test) { return setups[test.param].name; });

} // namespace
