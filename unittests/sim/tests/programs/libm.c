/* Each vendor's math library, running on the simulator's arithmetic instructions, against glibc. */
#include <float.h>
#include <math.h>
#include <stdio.h>

// clang-format off
#define UNARY(X) \
    X(sin) X(cos) X(tan) X(atan) X(exp) X(expm1) X(log) X(log1p) X(log2) X(sqrt) X(cbrt) X(tanh) \
    X(asinh) X(erf) X(floor) X(ceil) X(round) X(rint)
// clang-format on
#define BINARY(X) X(pow) X(atan2) X(hypot) X(fmod) X(fdim) X(fmax)
#define NAME(function) #function,

static const char *const names[] = {UNARY(NAME) BINARY(NAME)};
enum { FUNCTIONS = sizeof names / sizeof *names, INPUTS = 10 };

struct results {
    double wide[FUNCTIONS];
    float narrow[FUNCTIONS];
};

#pragma omp declare target
static void evaluate(double x, double y, struct results *results)
{
    double *wide = results->wide;
    float *narrow = results->narrow;
#define CALL_UNARY(function) *wide++ = function(x), *narrow++ = function##f((float)x);
#define CALL_BINARY(function) *wide++ = function(x, y), *narrow++ = function##f((float)x, (float)y);
    UNARY(CALL_UNARY)
    BINARY(CALL_BINARY)
}
#pragma omp end declare target

static int differs(const char *name, double x, double got, double expected, double epsilon)
{
    if (got == expected || (isnan(got) && isnan(expected)) ||
        fabs(got - expected) <= 8 * epsilon * fabs(expected))
        return 0;
    printf("%s(%g) is %.17g, not %.17g\n", name, x, got, expected);
    return 1;
}

int main(void)
{
    /* The large ones take the slow paths of argument reduction. */
    double inputs[INPUTS] = {0, 1e-5, 0.3, -0.75, 2.5, -17.25, 123456.789, 3e9, 1e22, 1e300};
    struct results device[INPUTS], host;
#pragma omp target parallel for map(from : device)
    for (int i = 0; i < INPUTS; i++)
        evaluate(inputs[i], inputs[(i + 2) % INPUTS], &device[i]);

    int failures = 0;
    for (int i = 0; i < INPUTS; i++) {
        evaluate(inputs[i], inputs[(i + 2) % INPUTS], &host);
        for (int j = 0; j < FUNCTIONS; j++)
            failures +=
                differs(names[j], inputs[i], device[i].wide[j], host.wide[j], DBL_EPSILON) +
                differs(names[j], inputs[i], device[i].narrow[j], host.narrow[j], FLT_EPSILON);
    }
    return failures != 0;
}
