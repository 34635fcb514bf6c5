/* What flang calls for Fortran's mathematical intrinsics, in terms of NVIDIA's libdevice. */

#define ONE_ARGUMENT(name)        \
    double __nv_##name(double);   \
    float __nv_##name##f(float);  \
    double name(double x)         \
    {                             \
        return __nv_##name(x);    \
    }                             \
    float name##f(float x)        \
    {                             \
        return __nv_##name##f(x); \
    }

#define TWO_ARGUMENTS(name)             \
    double __nv_##name(double, double); \
    float __nv_##name##f(float, float); \
    double name(double x, double y)     \
    {                                   \
        return __nv_##name(x, y);       \
    }                                   \
    float name##f(float x, float y)     \
    {                                   \
        return __nv_##name##f(x, y);    \
    }

ONE_ARGUMENT(acos)
ONE_ARGUMENT(acosh)
ONE_ARGUMENT(asin)
ONE_ARGUMENT(asinh)
ONE_ARGUMENT(atan)
ONE_ARGUMENT(atanh)
ONE_ARGUMENT(ceil)
ONE_ARGUMENT(cos)
ONE_ARGUMENT(cosh)
ONE_ARGUMENT(erf)
ONE_ARGUMENT(erfc)
ONE_ARGUMENT(exp)
ONE_ARGUMENT(fabs)
ONE_ARGUMENT(floor)
ONE_ARGUMENT(j0)
ONE_ARGUMENT(j1)
ONE_ARGUMENT(lgamma)
ONE_ARGUMENT(log)
ONE_ARGUMENT(log10)
ONE_ARGUMENT(sin)
ONE_ARGUMENT(sinh)
ONE_ARGUMENT(sqrt)
ONE_ARGUMENT(tan)
ONE_ARGUMENT(tanh)
ONE_ARGUMENT(tgamma)
ONE_ARGUMENT(y0)
ONE_ARGUMENT(y1)
TWO_ARGUMENTS(atan2)
TWO_ARGUMENTS(copysign)
TWO_ARGUMENTS(fmod)
TWO_ARGUMENTS(hypot)
TWO_ARGUMENTS(pow)

/* The parts of flang's runtime library that are plain arithmetic. With the usual constant exponent,
 * a power folds to multiplications. */
#define RUNTIME_ARITHMETIC(kind, type, remainder)                           \
    type _FortranAFPow##kind##k(type base, long exponent)                   \
    {                                                                       \
        type result = 1;                                                    \
        for (long rest = exponent; rest; rest /= 2) {                       \
            if (rest % 2)                                                   \
                result *= base;                                             \
            base *= base;                                                   \
        }                                                                   \
        return exponent < 0 ? 1 / result : result;                          \
    }                                                                       \
    type _FortranAFPow##kind##i(type base, int exponent)                    \
    {                                                                       \
        return _FortranAFPow##kind##k(base, exponent);                      \
    }                                                                       \
    type _FortranAModReal##kind(type x, type y, const char *file, int line) \
    {                                                                       \
        (void)file, (void)line;                                             \
        return remainder(x, y);                                             \
    }

RUNTIME_ARITHMETIC(4, float, __nv_fmodf)
RUNTIME_ARITHMETIC(8, double, __nv_fmod)
