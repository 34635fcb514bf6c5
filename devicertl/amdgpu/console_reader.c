/* Formats what kernels printed. This is host code, linked into the AMDGPU plugin. A kernel can
 * scribble on the console, so nothing read from it is trusted to be in bounds. */
#include "console_reader.h"
#include "conversion.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* A copy of one record. The word at `end` is zero, and stands in for whatever is missing. */
struct record {
    const uint64_t *next;
    const uint64_t *end;
};

static uint64_t take_word(struct record *record)
{
    return record->next < record->end ? *record->next++ : 0;
}

static const char *take_text(struct record *record)
{
    const char *text = (const char *)record->next;
    record->next += strlen(text) / sizeof(uint64_t) + 1;
    if (record->next > record->end)
        record->next = record->end;
    return text;
}

/* Rewrites a conversion for the host: stars become numbers, and lengths fit the word's type. */
static void respell(const struct conversion *conversion, struct record *record, FILE *spelling)
{
    for (const char *c = conversion->start; c < conversion->length; c++) {
        if (c[0] == '.' && c[1] == '*') {
            int precision = (int)take_word(record);
            if (precision >= 0)
                (void)fprintf(spelling, ".%d", precision);
            c++;
        } else if (*c == '*') {
            (void)fprintf(spelling, "%d", (int)take_word(record));
        } else {
            (void)fputc(*c, spelling);
        }
    }
    if (conversion->kind == ARGUMENT_LONG && *conversion->letter != 'p')
        (void)fputc('l', spelling);
    else if (conversion->kind == ARGUMENT_INT && *conversion->length == 'h')
        (void)fputs(conversion->length[1] == 'h' ? "hh" : "h", spelling);
    (void)fputc(*conversion->letter, spelling);
}

static void print_conversion(const struct conversion *conversion, struct record *record, FILE *out)
{
    char format[64] = "";
    FILE *spelling = fmemopen(format, sizeof format - 1, "w");
    if (!spelling)
        return;
    respell(conversion, record, spelling);
    (void)fclose(spelling);

    if (conversion->kind == ARGUMENT_STRING) {
        (void)fprintf(out, format, take_text(record));
    } else if (conversion->kind == ARGUMENT_NONE) {
        (void)fputs(*conversion->letter == '%' ? "%" : format, out);
    } else {
        union {
            uint64_t bits;
            double real;
        } value = {take_word(record)};
        if (conversion->kind == ARGUMENT_DOUBLE)
            (void)fprintf(out, format, value.real);
        else if (conversion->kind == ARGUMENT_INT)
            (void)fprintf(out, format, (int)value.bits);
        else if (*conversion->letter != 'n')
            (void)fprintf(out, format, value.bits);
    }
}

static void print_record(struct record record, FILE *out)
{
    const char *text = take_text(&record);
    for (struct conversion found; conversion_find(text, &found); text = found.letter + 1) {
        (void)fwrite(text, 1, (size_t)(found.start - text), out);
        print_conversion(&found, &record, out);
    }
    (void)fputs(text, out);
}

static bool drain_record(struct console *console, FILE *out)
{
    uint64_t start = console->consumed;
    uint64_t length = __atomic_load_n(&console->words[start % CONSOLE_WORDS], __ATOMIC_ACQUIRE);
    uint64_t *copy = length && length <= CONSOLE_WORDS ? calloc(length + 1, sizeof *copy) : NULL;
    if (!copy)
        return false;
    for (uint64_t i = 0; i < length; i++) {
        copy[i] = console->words[(start + i) % CONSOLE_WORDS];
        console->words[(start + i) % CONSOLE_WORDS] = 0;
    }
    __atomic_store_n(&console->consumed, start + length, __ATOMIC_RELEASE);
    print_record((struct record){copy + 1, copy + length}, out);
    free(copy);
    return true;
}

void console_drain(struct console *console, FILE *out, FILE *errors)
{
    flockfile(out);
    while (drain_record(console, out))
        continue;
    (void)fflush(out);
    funlockfile(out);

    uint64_t lost = __atomic_load_n(&console->lost, __ATOMIC_RELAXED);
    if (lost != console->lost_reported)
        (void)fprintf(errors,
                      "ferry: %" PRIu64 " printf calls were lost: a kernel printed more than "
                      "%zu MiB before the host could read it\n",
                      lost - console->lost_reported, sizeof console->words >> 20);
    __atomic_store_n(&console->lost_reported, lost, __ATOMIC_RELAXED);
}

bool console_describe_failure(const struct console *console, char *text, size_t size)
{
    const struct console_failure *failure = &console->failure;
    if (__atomic_load_n(&failure->state, __ATOMIC_ACQUIRE) != FAILURE_WRITTEN)
        return false;
    if (failure->line == 0)
        (void)snprintf(text, size, "%.*s", (int)sizeof failure->message, failure->message);
    else
        (void)snprintf(text, size, "%.*s:%" PRIu32 ": %.*s: Assertion `%.*s' failed",
                       (int)sizeof failure->file, failure->file, failure->line,
                       (int)sizeof failure->function, failure->function,
                       (int)sizeof failure->message, failure->message);
    return true;
}
