/* The arithmetic instructions that ROCm's device libraries use. Approximate ones are exact here. */
#include <math.h>
#include <stdint.h>
#include <string.h>

enum { SEGMENT_BITS = 53, TABLE_BITS = 1201 };

#define UNARY(name, result)                       \
    double sim_amdgcn_##name##_f64(double x)      \
    {                                             \
        return (result);                          \
    }                                             \
    float sim_amdgcn_##name##_f32(float x)        \
    {                                             \
        return (float)sim_amdgcn_##name##_f64(x); \
    }

UNARY(rcp, 1 / x)
UNARY(rsq, 1 / sqrt(x))
UNARY(sqrt, sqrt(x))
UNARY(log, log2(x))
UNARY(exp2, exp2(x))
UNARY(sin, sin(2 * M_PI * x))
UNARY(cos, cos(2 * M_PI * x))

float sim_amdgcn_fmed3_f32(float a, float b, float c)
{
    return fmaxf(fminf(a, b), fminf(fmaxf(a, b), c));
}

/* A segment of the binary fraction 2/pi, chosen and scaled for reducing x. */
double sim_amdgcn_trig_preop_f64(double x, uint32_t segment)
{
    static const uint64_t two_over_pi[] = {
        0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561,
        0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484,
        0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b, 0x1ff897ffde05980f,
        0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d, 0x7527bac7ebe5f17b,
        0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab};
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    int exponent = (int)(bits >> 52 & 0x7ff);
    int first = (int)(segment & 31) * SEGMENT_BITS + (exponent > 1077 ? exponent - 1077 : 0);
    uint64_t digits = 0;
    for (int bit = first; bit < first + SEGMENT_BITS; bit++)
        digits =
            digits << 1 | (bit < TABLE_BITS ? two_over_pi[bit / 64] >> (63 - bit % 64) & 1 : 0);
    return ldexp((double)digits, -SEGMENT_BITS - first + (exponent >= 1968 ? 128 : 0));
}
