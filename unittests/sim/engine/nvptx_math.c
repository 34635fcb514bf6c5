/* The arithmetic instructions that libdevice uses. Approximate ones are exact here. */
#include <fenv.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

/* An instruction's modifiers, which twin/calls.py passes as its first argument. */
enum { ROUNDING_MASK = 3, FLUSH_TO_ZERO = 4 };

typedef unsigned __int128 uint128;

/* Comes back in the two registers that LLVM uses for a pair. */
struct halves {
    uint64_t low;
    uint64_t high;
};

static void rounding_begin(uint32_t modifiers)
{
    static const int modes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
    if (modifiers & ROUNDING_MASK)
        fesetround(modes[modifiers & ROUNDING_MASK]);
}

static void rounding_end(uint32_t modifiers)
{
    if (modifiers & ROUNDING_MASK)
        fesetround(FE_TONEAREST);
}

#define FLUSHED(x) \
    (modifiers & FLUSH_TO_ZERO && fpclassify(x) == FP_SUBNORMAL ? copysignf(0, (float)(x)) : (x))

/* The volatiles keep the arithmetic between the two changes of rounding mode. Instructions with
 * fewer operands leave the spare registers as they are. */
#define ARITHMETIC_OF(name, type, result)                             \
    type sim_nvvm_##name(uint32_t modifiers, type x, type y, type z)  \
    {                                                                 \
        volatile type a = FLUSHED(x), b = FLUSHED(y), c = FLUSHED(z); \
        (void)b, (void)c;                                             \
        rounding_begin(modifiers);                                    \
        volatile type rounded = (result);                             \
        rounding_end(modifiers);                                      \
        return FLUSHED(rounded);                                      \
    }
#define ARITHMETIC(name, for_float, for_double) \
    ARITHMETIC_OF(name##_f, float, for_float) ARITHMETIC_OF(name##_d, double, for_double)
#define FROM_LIBM(name, function, ...) \
    ARITHMETIC(name, function##f(__VA_ARGS__), function(__VA_ARGS__))

ARITHMETIC(add, a + b, a + b)
ARITHMETIC(sub, a - b, a - b)
ARITHMETIC(mul, (a * b), (a * b))
ARITHMETIC(div, a / b, a / b)
ARITHMETIC(rcp, 1 / a, 1 / a)
ARITHMETIC(rsqrt, (float)(1 / sqrt((double)a)), 1 / sqrt(a))
ARITHMETIC(saturate, fminf(fmaxf(a, 0), 1), fmin(fmax(a, 0), 1))
FROM_LIBM(fma, fma, a, b, c)
FROM_LIBM(fmin, fmin, a, b)
FROM_LIBM(fmax, fmax, a, b)
FROM_LIBM(sqrt, sqrt, a)
FROM_LIBM(fabs, fabs, a)
FROM_LIBM(floor, floor, a)
FROM_LIBM(ceil, ceil, a)
FROM_LIBM(trunc, trunc, a)
FROM_LIBM(round, nearbyint, a)
FROM_LIBM(sin, sin, a)
FROM_LIBM(cos, cos, a)
FROM_LIBM(lg2, log2, a)
FROM_LIBM(ex2, exp2, a)

#define TO_REAL(name, from, to)                    \
    to sim_nvvm_##name(uint32_t modifiers, from x) \
    {                                              \
        volatile from value = x;                   \
        rounding_begin(modifiers);                 \
        volatile to rounded = (to)value;           \
        rounding_end(modifiers);                   \
        return FLUSHED(rounded);                   \
    }
/* These saturate, and turn NaN into zero. */
#define TO_INTEGER(name, from, to, least, most)                                                   \
    to sim_nvvm_##name(uint32_t modifiers, from x)                                                \
    {                                                                                             \
        volatile double value = FLUSHED(x);                                                       \
        rounding_begin(modifiers);                                                                \
        volatile double whole = nearbyint(value);                                                 \
        rounding_end(modifiers);                                                                  \
        if (isnan(whole))                                                                         \
            return 0;                                                                             \
        return whole <= (double)(least) ? (least) : whole >= (double)(most) ? (most) : (to)whole; \
    }
#define CONVERSIONS(name, type, least, most)       \
    TO_REAL(name##2f, type, float)                 \
    TO_REAL(name##2d, type, double)                \
    TO_INTEGER(f2##name, float, type, least, most) \
    TO_INTEGER(d2##name, double, type, least, most)

TO_REAL(d2f, double, float)
CONVERSIONS(i, int32_t, INT32_MIN, INT32_MAX)
CONVERSIONS(ui, uint32_t, 0, UINT32_MAX)
CONVERSIONS(ll, int64_t, INT64_MIN, INT64_MAX)
CONVERSIONS(ull, uint64_t, 0, UINT64_MAX)

static uint64_t bits_of(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

uint32_t sim_nvvm_d2i_lo(double value)
{
    return (uint32_t)bits_of(value);
}

uint32_t sim_nvvm_d2i_hi(double value)
{
    return (uint32_t)(bits_of(value) >> 32);
}

double sim_nvvm_lohi_i2d(uint32_t low, uint32_t high)
{
    uint64_t bits = (uint64_t)high << 32 | low;
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

#define HIGH_PRODUCT(name, type, wide)              \
    type sim_nvvm_mulhi_##name(type a, type b)      \
    {                                               \
        return (type)((wide)a * b >> 8 * sizeof a); \
    }

HIGH_PRODUCT(i, int32_t, int64_t)
HIGH_PRODUCT(ui, uint32_t, uint64_t)
HIGH_PRODUCT(ll, int64_t, __int128)
HIGH_PRODUCT(ull, uint64_t, uint128)

uint32_t sim_nvvm_prmt(uint32_t low, uint32_t high, uint32_t selectors)
{
    uint64_t bytes = (uint64_t)high << 32 | low;
    uint32_t result = 0;
    for (int i = 0; i < 4; i++, selectors >>= 4) {
        uint32_t byte = bytes >> 8 * (selectors & 7) & 0xff;
        result |= (selectors & 8 ? (byte >> 7) * 0xff : byte) << 8 * i;
    }
    return result;
}

/* The rest stand for libdevice's inline assembly. */

uint32_t sim_ptx_leading_zeros(uint32_t value)
{
    return value ? (uint32_t)__builtin_clz(value) : UINT32_MAX;
}

double sim_ptx_select_if_equal_or_unordered(double a, double b, double yes, double no)
{
    return islessgreater(a, b) ? no : yes;
}

static struct halves halves_of(uint128 value)
{
    return (struct halves){(uint64_t)value, (uint64_t)(value >> 64)};
}

struct halves sim_ptx_multiply_add_32(uint32_t a, uint32_t b, uint32_t c)
{
    uint64_t result = (uint64_t)a * b + c;
    return (struct halves){(uint32_t)result, result >> 32};
}

struct halves sim_ptx_multiply_add_64(uint64_t a, uint64_t b, uint64_t c)
{
    return halves_of((uint128)a * b + c);
}

struct halves sim_ptx_multiply_64(uint64_t a, uint64_t b)
{
    return halves_of((uint128)a * b);
}

struct halves sim_ptx_add_128(uint128 a, uint128 b)
{
    return halves_of(a + b);
}

struct halves sim_ptx_subtract_128(uint128 a, uint128 b)
{
    return halves_of(a - b);
}
