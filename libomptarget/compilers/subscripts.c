#include "compilers/subscripts.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static const char *skip_quoted(const char *at)
{
    char quote = *at++;
    while (*at && *at != quote)
        at += 1 + (at[0] == '\\' && at[1]);
    return at + (*at != '\0');
}

static bool is_name_part(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

/* Whether this is C++'s "::", and not the two colons round a length that was left out. */
static bool is_scope(const char *at)
{
    return at[1] == ':' && !isdigit((unsigned char)at[2]) && is_name_part(at[2]);
}

/* Returns where the expression at `at` ends: at one of `ends`, outside any brackets, or at the end
 * of the text. The colon of a conditional expression ends nothing. */
static const char *skip_expression(const char *at, const char *ends)
{
    for (size_t depth = 0, conditions = 0; *at;) {
        if (*at == '"' || *at == '\'') {
            at = skip_quoted(at);
            continue;
        }
        if (*at == ':' && is_scope(at))
            at++;
        else if (strchr("([{", *at) && (depth > 0 || !strchr(ends, *at)))
            depth++;
        else if (depth > 0)
            depth -= strchr(")]}", *at) != NULL;
        else if (*at == '?')
            conditions++;
        else if (*at == ':' && conditions > 0)
            conditions--;
        else if (strchr(ends, *at))
            break;
        at++;
    }
    return at;
}

/* Clang prints numbers in decimal, with their suffix, and keeps the parentheses of a macro. */
static uint64_t literal_value(const char *begin, const char *end)
{
    begin += strspn(begin, "( ");
    if (!isdigit((unsigned char)*begin))
        return NOT_LITERAL;
    char *rest;
    uint64_t value = strtoull(begin, &rest, 10);
    return rest + strspn(rest, "ULul) ") == end ? value : NOT_LITERAL;
}

/* `at` is just after the '['. Returns what follows the ']', or NULL if the rank is too high. */
static const char *read_bracket(const char *at, struct subscripts *subscripts)
{
    uint64_t parts[3] = {0, 1, 1}; /* the lower bound, the length and the step */
    size_t count = 0;
    do {
        const char *end = skip_expression(at += count > 0, ":]");
        if (end > at || count < 2)
            parts[count] = literal_value(at, end);
        at = end;
    } while (++count < COUNT_OF(parts) && *at == ':');

    if (count == 1 && subscripts->rank == 0)
        subscripts->starts_with_index |= parts[0] != 0;
    else if (subscripts->rank == MAX_SECTION_RANK)
        return NULL;
    else
        subscripts->dimensions[subscripts->rank++] = (struct subscript){parts[1], parts[2]};
    return at + (*at != '\0');
}

/* A name reads ";TEXT;FILE;LINE;COLUMN;;". */
bool subscripts_read(const char *name, struct subscripts *subscripts)
{
    subscripts->starts_with_index = false;
    subscripts->rank = 0;
    if (!name || *name != ';')
        return true;
    for (const char *at = name + 1; *at && *at != ';';) {
        if (*at == '[') {
            at = read_bracket(at + 1, subscripts);
        } else { /* the brackets so far only led to a member */
            subscripts->starts_with_index = false;
            subscripts->rank = 0;
            at = skip_expression(at, "[;");
        }
        if (!at)
            return false;
    }
    return true;
}
