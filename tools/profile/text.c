#include "profile/text.h"

#include <stdlib.h>
#include <string.h>

/* From the C++ ABI's support library. */
char *__cxa_demangle(const char *symbol, char *buffer, size_t *length, int *status);

const char *text_printable(const char *bytes)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (const char *at = bytes; *at;) {
        gunichar character = g_utf8_get_char_validated(at, -1);
        if (g_unichar_validate(character) && !g_unichar_iscntrl(character) &&
            g_unichar_type(character) != G_UNICODE_FORMAT) {
            g_string_append_unichar(text, character);
            at = g_utf8_next_char(at);
        } else {
            g_string_append_printf(text, "\\x%02x", (unsigned char)*at++);
        }
    }
    return g_intern_string(text->str);
}

const char *text_demangle(const char *symbol)
{
    /* Flang writes _QQmain, _QPprocedure or _QMmodulePprocedure, with names in lower case. */
    if (g_str_has_prefix(symbol, "_Q")) {
        const char *procedure = strrchr(symbol, 'P');
        return text_printable(symbol[2] == 'Q' ? symbol + 3 : procedure ? procedure + 1 : symbol);
    }
    /* Without the test, a C function called "f" would be taken for the type float. */
    char *readable =
        g_str_has_prefix(symbol, "_Z") ? __cxa_demangle(symbol, NULL, NULL, NULL) : NULL;
    const char *function = text_printable(readable ? readable : symbol);
    free(readable);
    return function;
}

void text_parse_kernel(const char *symbol, struct site *site)
{
    g_auto(GStrv) parts = g_regex_split_simple(
        "^__omp_offloading_[0-9a-f]+_[0-9a-f]+_(.*)_l([0-9]+)(?:_[0-9]+)?$", symbol, 0, 0);
    gboolean matches = g_strv_length(parts) > 2;
    site->function = text_demangle(matches ? parts[1] : symbol);
    site->line = matches ? (uint32_t)g_ascii_strtoull(parts[2], NULL, 10) : 0;
}

char *text_duration(uint64_t ns)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    double value = (double)ns;
    size_t unit = 0;
    for (; value >= 999.5 && unit + 1 < G_N_ELEMENTS(units); unit++)
        value /= 1000;
    int decimals = unit == 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    return g_strdup_printf("%.*f %s", decimals, value, units[unit]);
}

char *text_bytes(uint64_t bytes)
{
    /* GLib joins number and unit with a no-break space, which a search for the text would miss. */
    g_autofree char *size = g_format_size_full(bytes, G_FORMAT_SIZE_IEC_UNITS);
    return g_utf8_normalize(size, -1, G_NORMALIZE_ALL);
}

char *text_place(const struct site *site)
{
    if (!site->line)
        return g_strdup(*site->file ? site->file : *site->function ? site->function : "?");
    if (*site->file)
        return g_strdup_printf("%s:%u", site->file, site->line);
    return g_strdup_printf("%s, line %u", site->function, site->line);
}

char *text_name(const struct site *site)
{
    if (*site->name || !site->size)
        return g_strdup(*site->name ? site->name : "?");
    g_autofree char *size = text_bytes(site->size);
    return g_strdup_printf("(%s)", size);
}

char *text_title(const struct site *site)
{
    const char *activity = activity_names[site->activity];
    if (site->activity == EVENT_HASH)
        return g_strdup("hashing for --waste");
    if (site->activity == EVENT_KERNEL)
        return g_strdup_printf("%s:%u", site->name, site->line);
    struct site brief = *site;
    brief.file = basename(site->file);
    g_autofree char *subject =
        site->activity >= EVENT_TARGET ? text_place(&brief) : text_name(site);
    if (strcmp(subject, "?") == 0)
        return g_strdup(activity);
    return site->activity >= EVENT_ALLOCATE ? g_strconcat(activity, " ", subject, NULL)
                                            : g_strconcat(subject, " ", activity, NULL);
}
