/* Mappers, lambdas, and containers that offload before and after main. */
// run:
// run: FERRY_TUNING=staging_slot_bytes=4K
#include "check.h"

struct Row {
    int length;
    int *values;
};
#pragma omp declare mapper(Row r) map(r, r.values[0 : r.length])

struct Matrix {
    int height;
    Row *rows;
};
#pragma omp declare mapper(Matrix m) map(m, m.rows[0 : m.height])

struct Cell {
    double input;
    int tag;
    double output;
};
#pragma omp declare mapper(Cell c) map(to : c.input) map(from : c.output)

/* More pieces than the compiler's 16-bit parent field can number. Every third row is empty. */
static void long_arrays_of_rows()
{
    const int height = 70000;
    Row *rows = new Row[height];
    int *pool = new int[2 * height]();
    for (int i = 0, used = 0; i < height; used += rows[i++].length)
        rows[i] = {i % 3, pool + used};
#pragma omp target map(tofrom : rows[0 : height])
    for (int i = 0; i < height; i++)
        if (rows[i].length > 0)
            rows[i].values[0] = i;
    for (int i = 0, used = 0; i < height; used += rows[i++].length) {
        CHECK(rows[i].values == pool + used && !is_present(pool + used));
        CHECK(rows[i].length == 0 || pool[used] == i);
    }
    CHECK(!is_present(rows));
    delete[] pool;
    delete[] rows;
}

static void nested_mappers_take_the_clauses_modifiers()
{
    int top[2] = {1, 2}, bottom[3] = {3, 4, 5}, got = 0;
    Row rows[2] = {{2, top}, {3, bottom}};
    Matrix matrix = {2, rows}, *m = &matrix;
#pragma omp target enter data map(to : matrix)
    bottom[2] = 50;
#pragma omp target enter data map(always, to : matrix)
    top[1] = 20;
#pragma omp target update to(matrix.rows[0 : 1])
#pragma omp target map(from : got)
    m->rows[0].values[0] = got = m->rows[0].values[1] + m->rows[1].values[2];
#pragma omp target update from(matrix)
    CHECK(got == 70 && top[0] == 70 && matrix.rows == rows && rows[1].values == bottom);
#pragma omp target exit data map(delete : matrix)
    CHECK(!is_present(&matrix) && !is_present(rows) && !is_present(top) && !is_present(bottom));
}

static void memberwise_mappers_move_only_their_members()
{
    Cell grid[6];
    for (int round = 1; round <= 2; round++) {
        for (int i = 0; i < 6; i++)
            grid[i] = {double(i * round), 7, -1};
#pragma omp target map(tofrom : grid[0 : 6])
        for (int i = 0; i < 6; i++)
            grid[i] = {-1, -1, grid[i].input * 2};
        for (int i = 0; i < 6; i++)
            CHECK(grid[i].output == 2 * i * round && grid[i].input == i * round &&
                  grid[i].tag == 7 && !is_present(&grid[i].input));
    }
}

template <typename Body> static void for_each(int count, Body body)
{
#pragma omp target teams distribute parallel for
    for (int i = 0; i < count; i++)
        body(i);
}

template <typename Body> static void call_private_copy(Body body)
{
#pragma omp target firstprivate(body)
    body(0);
}

static void lambdas_capture_device_data()
{
    int data[8] = {0}, *pointer = data, offset = 3;
#pragma omp target data map(tofrom : data) map(to : offset)
    {
        offset = -1;
        for_each(8, [pointer, &offset](int i) { pointer[i] = i + offset; });
        call_private_copy([pointer, &offset](int i) { pointer[i] += offset; });
    }
    CHECK(data[0] == 6 && data[7] == 10);
}

struct Mirror {
    int *values = new int[16]();

    Mirror()
    {
#pragma omp target enter data map(to : values[0 : 16])
        add(1);
    }
    void add(int amount) const
    {
        int *p = values;
#pragma omp target
        p[9] += amount;
    }
    ~Mirror()
    {
        add(100);
        CHECK_EQUAL(values[9], 0);
#pragma omp target exit data map(from : values[0 : 16])
        CHECK_EQUAL(values[9], 111);
        delete[] values;
    }
};
// NOLINTNEXTLINE(bugprone-throwing-static-initialization): offloading before main is the test
static Mirror global;

int main()
{
    static Mirror local;
    CHECK_DEVICE_HAS_OWN_MEMORY();
    global.add(10);
    local.add(10);
    long_arrays_of_rows();
    nested_mappers_take_the_clauses_modifiers();
    memberwise_mappers_move_only_their_members();
    lambdas_capture_device_data();
}
