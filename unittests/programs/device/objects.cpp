// C++ in kernels: constructors of globals, new and delete, virtual and indirect calls.
#include "device.h"

#pragma omp begin declare target
OUT_OF_LINE static void add_to(int *total, int amount)
{
    *total += amount;
}

// Its constructor runs in a kernel that has no team state, yet has a local that escapes.
struct Seeded {
    int value;
    Seeded() noexcept
    {
        int total = 40;
        add_to(&total, 2);
        value = total;
    }
};
static Seeded seeded;

struct Shape {
    virtual ~Shape() = default;
    virtual int corners() const = 0;
};

template <int Count> struct Polygon : Shape {
    int corners() const override
    {
        return Count;
    }
};

struct Counted {
    int *live;
    explicit Counted(int *counter) : live(counter)
    {
        change(1);
    }
    Counted(const Counted &other) : Counted(other.live) {}
    Counted &operator=(const Counted &) = delete;
    ~Counted()
    {
        change(-1);
    }
    void change(int amount) const
    {
#pragma omp atomic
        *live += amount;
    }
};

#if ON_GPU
// Clang 23 makes this call itself, for each call through a pointer.
extern "C" void *__llvm_omp_indirect_call_lookup(void *);
#define ON_DEVICE(function) ((int (*)(int))__llvm_omp_indirect_call_lookup((void *)(function)))
#else
#define ON_DEVICE(function) (function)
#endif
#pragma omp end declare target

#pragma omp begin declare target indirect
int doubled(int value)
{
    return 2 * value;
}

int squared(int value)
{
    return value * value;
}

int negated(int value)
{
    return -value;
}
#pragma omp end declare target

static void check_indirect_call(int (*function)(int))
{
    int expected = function(7);
#pragma omp target firstprivate(function)
    {
        EXPECT(ON_DEVICE(function)(7) == expected);
        EXPECT(ON_DEVICE(negated)(7) == -7);
    }
}

int main()
{
#pragma omp target teams distribute parallel for num_teams(2)
    for (int i = 0; i < 100; i++) {
        EXPECT(seeded.value == 42);
        Shape *shape = i % 2 ? static_cast<Shape *>(new Polygon<3>) : new Polygon<4>;
        EXPECT(shape->corners() == 4 - i % 2);
        delete shape;
    }

#pragma omp target
    {
        int live = 0;
        {
            Counted counted(&live);
#pragma omp parallel num_threads(5)
            {
#pragma omp task firstprivate(counted)
                counted.change(10);
#pragma omp single
#pragma omp taskloop num_tasks(3) firstprivate(counted)
                for (int i = 0; i < 6; i++)
                    counted.change(100);
            }
        }
        EXPECT(live == 650);
    }

    check_indirect_call(doubled);
    check_indirect_call(squared);
    check_indirect_call(negated);
    return device_verdict();
}
