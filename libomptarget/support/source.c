#include "support/source.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

static const char *after_separators(const char *text, int count)
{
    for (; text && count > 0; count--) {
        text = strchr(text, ';');
        text = text ? text + 1 : NULL;
    }
    return text;
}

/* `count` fields, from the one at `index`, with the separators between them. */
static struct source_text cut_fields(const char *fields, int index, int count)
{
    struct source_text result = {""};
    const char *begin = after_separators(fields, index + 1);
    const char *next = after_separators(begin, count);
    if (begin)
        snprintf(result.text, sizeof result.text, "%.*s", next ? (int)(next - begin - 1) : -1,
                 begin);
    if (strcmp(result.text, "unknown") == 0)
        result.text[0] = '\0';
    return result;
}

struct source_text source_field(const char *fields, int index)
{
    /* Any separators beyond the usual six are part of the file's name. */
    int surplus = 0;
    for (const char *rest = after_separators(fields, 7); rest; rest = after_separators(rest, 1))
        surplus++;
    return index == 0 ? cut_fields(fields, 0, 1 + surplus) : cut_fields(fields, index + surplus, 1);
}

struct source_text source_location(const struct __tgt_ident *ident)
{
    const char *fields = ident ? ident->Source : NULL;
    struct source_text file = source_field(fields, 0);
    struct source_text result = {""};
    if (strcmp(file.text, "FIRModule") == 0) /* flang gives only the program unit */
        snprintf(result.text, sizeof result.text, "%.480s, line %.20s",
                 source_field(fields, 1).text, source_field(fields, 2).text);
    else if (file.text[0])
        snprintf(result.text, sizeof result.text, "%.480s:%.20s", file.text,
                 source_field(fields, 2).text);
    return result;
}

struct source_text source_variable(const char *name)
{
    /* Flang puts the file first, and no expression starts like a path. */
    if (!name || name[0] == ';')
        return cut_fields(name, name && (name[1] == '/' || name[1] == '.'), 1);
    struct source_text symbol;
    snprintf(symbol.text, sizeof symbol.text, "%s", name);
    return symbol;
}

struct source_text source_kernel(const char *symbol)
{
    /* __omp_offloading_DEVICE_FILE_FUNCTION_lLINE, and _N for later regions on the same line. */
    int start = 0;
    (void)sscanf(symbol, "__omp_offloading_%*[0-9a-f]_%*[0-9a-f]_%n", &start);
    const char *function = symbol + start;
    const char *line = NULL;
    for (const char *at = function; start && (at = strstr(at, "_l")); at++)
        if (at[2] >= '0' && at[2] <= '9')
            line = at;

    struct source_text result;
    if (line)
        snprintf(result.text, sizeof result.text, "%.*s, line %.*s", (int)(line - function),
                 function, (int)strspn(line + 2, "0123456789"), line + 2);
    else
        snprintf(result.text, sizeof result.text, "%s", symbol);
    return result;
}

struct source_text source_region(const struct region_origin *origin)
{
    struct source_text place = source_location(origin->ident);
    return place.text[0] ? place : source_kernel(origin->kernel);
}

const void *source_if_loaded(const void *record)
{
    struct dl_find_object object;
    return record && _dl_find_object((void *)record, &object) == 0 ? record : NULL;
}
