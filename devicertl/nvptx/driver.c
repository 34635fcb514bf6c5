/* Printing and failing, through functions that the driver links in. It supplies malloc too. */
#include "gpu.h"

int driver_vprintf(const char *format, const void *packed) __asm__("vprintf");
void __assertfail(const char *message, const char *file, uint32_t line, const char *function,
                  size_t character_bytes);

int gpu_print(const char *format, const void *packed)
{
    return driver_vprintf(format, packed);
}

/* The driver prints an assertion even though the kernel dies, which it does not promise of printf.
 */
void gpu_fail_at(const char *message, const char *file, uint32_t line, const char *function)
{
    __assertfail(message, file, line, function, 1);
    __builtin_trap();
}
