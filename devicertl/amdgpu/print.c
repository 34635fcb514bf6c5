/* printf and failure reports, written to the console for the host to format. */
#include "conversion.h"
#include "gpu.h"
#include "services.h"

#include <stdarg.h>

#define SYSTEM __MEMORY_SCOPE_SYSTEM

struct arguments {
    const char *next;
    uintptr_t wide_alignment; /* of those with eight bytes */
};

/* Drops words at or past `end`, so that with `end` at zero it only counts. */
struct writer {
    struct console *console;
    uint64_t position;
    uint64_t end;
};

static uint64_t take_argument(struct arguments *arguments, bool wide)
{
    if (wide)
        arguments->next = __builtin_align_up(arguments->next, arguments->wide_alignment);
    const uint32_t *halves = (const uint32_t *)arguments->next;
    arguments->next += wide ? 8 : 4;
    return wide ? halves[0] | (uint64_t)halves[1] << 32 : halves[0];
}

static void put_word(struct writer *writer, uint64_t word)
{
    if (writer->position < writer->end)
        writer->console->words[writer->position % CONSOLE_WORDS] = word;
    writer->position++;
}

static void put_text(struct writer *writer, const char *text, uint32_t most)
{
    uint64_t word = 0;
    for (uint32_t i = 0; i < most && text[i]; i++) {
        word |= (uint64_t)(uint8_t)text[i] << i % 8 * 8;
        if (i % 8 == 7) {
            put_word(writer, word);
            word = 0;
        }
    }
    put_word(writer, word);
}

__attribute__((noinline)) static uint64_t put_record(struct writer writer, const char *format,
                                                     struct arguments arguments)
{
    put_text(&writer, format, UINT32_MAX);
    for (struct conversion found; conversion_find(format, &found); format = found.letter + 1) {
        if (found.width_is_argument)
            put_word(&writer, take_argument(&arguments, false));
        if (found.precision_is_argument) {
            found.precision = (int)take_argument(&arguments, false);
            put_word(&writer, (uint32_t)found.precision);
        }
        if (found.kind == ARGUMENT_NONE)
            continue;
        uint64_t value = take_argument(&arguments, found.kind != ARGUMENT_INT);
        if (found.kind == ARGUMENT_STRING)
            put_text(&writer, value ? (const char *)value : "(null)", (uint32_t)found.precision);
        else
            put_word(&writer, value);
    }
    return writer.position;
}

/* Uses no compare-and-swap loop: thousands of threads would retry it across the bus. */
static int print(const char *format, struct arguments arguments)
{
    struct console *console = gpu_hidden_pointer(CONSOLE_ARGUMENT_OFFSET);
    if (!console)
        return -1;
    uint64_t words = put_record((struct writer){.position = 1}, format, arguments);
    uint64_t consumed = __scoped_atomic_load_n(&console->consumed, __ATOMIC_ACQUIRE, SYSTEM);
    if (__scoped_atomic_add_fetch(&console->admitted, words, __ATOMIC_RELAXED, SYSTEM) >
        consumed + CONSOLE_WORDS) {
        __scoped_atomic_fetch_add(&console->admitted, -words, __ATOMIC_RELAXED, SYSTEM);
        __scoped_atomic_fetch_add(&console->lost, 1, __ATOMIC_RELAXED, SYSTEM);
        return -1;
    }
    uint64_t start = __scoped_atomic_fetch_add(&console->reserved, words, __ATOMIC_ACQ_REL, SYSTEM);
    put_record((struct writer){console, start + 1, start + words}, format, arguments);
    __scoped_atomic_store_n(&console->words[start % CONSOLE_WORDS], words, __ATOMIC_RELEASE,
                            SYSTEM);
    return 0;
}

int gpu_print(const char *format, const void *packed)
{
    return print(format, (struct arguments){packed, 8});
}

/* A va_list here is a pointer to the arguments, each aligned to four bytes. */
REPLACEABLE int vprintf(const char *format, va_list list)
{
    return print(format, (struct arguments){list, 4});
}

REPLACEABLE int printf(const char *format, ...)
{
    va_list list;
    va_start(list, format);
    int result = vprintf(format, list);
    va_end(list);
    return result;
}

static void copy_text(char *to, const char *from, uint32_t size)
{
    for (uint32_t i = 0; from && i + 1 < size && from[i]; i++)
        to[i] = from[i];
}

__attribute__((noinline, cold)) void gpu_fail_at(const char *message, const char *file,
                                                 uint32_t line, const char *function)
{
    struct console *console = gpu_hidden_pointer(CONSOLE_ARGUMENT_OFFSET);
    struct console_failure *failure = console ? &console->failure : NULL;
    /* A trap stops every wave, so none may trap before the report is whole. */
    while (failure &&
           __scoped_atomic_load_n(&failure->state, __ATOMIC_RELAXED, SYSTEM) != FAILURE_WRITTEN) {
        uint32_t expected = FAILURE_NONE;
        if (__scoped_atomic_compare_exchange_n(&failure->state, &expected, FAILURE_BEING_WRITTEN,
                                               false, __ATOMIC_RELAXED, __ATOMIC_RELAXED, SYSTEM)) {
            failure->line = line;
            copy_text(failure->message, message, sizeof failure->message);
            copy_text(failure->file, file, sizeof failure->file);
            copy_text(failure->function, function, sizeof failure->function);
            __scoped_atomic_store_n(&failure->state, FAILURE_WRITTEN, __ATOMIC_RELEASE, SYSTEM);
        }
        gpu_pause();
    }
    __builtin_trap();
}
