/* The parts of the C and C++ libraries that ordinary kernels reach, and the error directive. */
#include "abi.h"

enum { SEVERITY_WARNING = 1 };

/* What printf becomes up to clang 19. */
int __llvm_omp_vprintf(const char *format, const void *packed, UNUSED uint32_t packed_bytes)
{
    return gpu_print(format, packed);
}

REPLACEABLE int puts(const char *text)
{
    return gpu_print("%s\n", &text);
}

REPLACEABLE int putchar(int character)
{
    _Alignas(8) int packed = character;
    return gpu_print("%c", &packed) < 0 ? -1 : character;
}

REPLACEABLE _Noreturn void __assert_fail(const char *assertion, const char *file, unsigned line,
                                         const char *function)
{
    gpu_fail_at(assertion, file, line, function);
}

REPLACEABLE _Noreturn void abort(void)
{
    gpu_fail("the kernel called abort");
}

REPLACEABLE _Noreturn void __cxa_pure_virtual(void)
{
    gpu_fail("the kernel called a pure virtual function");
}

REPLACEABLE _Noreturn void __cxa_deleted_virtual(void)
{
    gpu_fail("the kernel called a deleted virtual function");
}

void __kmpc_error(LOCATION, int32_t severity, const char *message)
{
    if (!message)
        message = "the kernel reached an error directive";
    if (severity != SEVERITY_WARNING)
        gpu_fail(message);
    gpu_print("OMP: Warning: %s\n", &message);
}

REPLACEABLE void *calloc(size_t count, size_t each_bytes)
{
    size_t bytes;
    void *block = __builtin_mul_overflow(count, each_bytes, &bytes) ? NULL : malloc(bytes);
    return block ? __builtin_memset(block, 0, bytes) : NULL;
}

/* Both back ends expand these three builtins into loops, never into calls. */
REPLACEABLE void *memset(void *to, int value, size_t bytes)
{
    return __builtin_memset(to, value, bytes);
}

REPLACEABLE void *memcpy(void *to, const void *from, size_t bytes)
{
    return __builtin_memcpy(to, from, bytes);
}

REPLACEABLE void *memmove(void *to, const void *from, size_t bytes)
{
    return __builtin_memmove(to, from, bytes);
}

REPLACEABLE int memcmp(const void *left, const void *right, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++) {
        int difference = ((const uint8_t *)left)[i] - ((const uint8_t *)right)[i];
        if (difference)
            return difference;
    }
    return 0;
}

REPLACEABLE size_t strlen(const char *text)
{
    size_t length = 0;
    while (text[length])
        length++;
    return length;
}

REPLACEABLE int strcmp(const char *left, const char *right)
{
    return memcmp(left, right, strlen(left) + 1);
}
