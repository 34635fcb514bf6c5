/* One lasting copy of each name and place that the tool is shown. The compiler's own strings go
 * when their library is closed, and another library's may then take their addresses. */
#include "ompt-connector/activity.h"

#include "ompt-connector/intern.h"
#include "support/source.h"
#include <string.h>

enum { MAX_REMEMBERED_NAMES = 100000 };

static const void *copy_text(const void *text)
{
    return intern_text(text);
}

static const void *copy_variable(const void *name)
{
    struct source_text text = source_variable(name);
    return text.text[0] ? intern_text(text.text) : NULL;
}

static const void *copy_place(const void *ident)
{
    const char *fields = ((const struct __tgt_ident *)ident)->Source;
    struct source_text file = source_field(fields, 0);
    if (!file.text[0])
        return NULL;
    bool has_file = strcmp(file.text, "FIRModule") != 0; /* flang gives only the program unit */
    struct ferry_ompt_place place = {intern_text(has_file ? file.text : ""),
                                     intern_text(source_field(fields, 1).text),
                                     (uint32_t)strtoul(source_field(fields, 2).text, NULL, 10)};
    return intern_place(place);
}

typedef const void *copier(const void *original);

static COLD const void *copy_and_remember(struct memo *memo, const void *original, copier *copy)
{
    uint64_t epoch = registry_epoch();
    const void *kept = source_if_loaded(original) ? copy(original) : NULL;
    memo_put(
        memo,
        (struct memo_entry){.key = (uintptr_t)original, .value = (void *)kept, .version = epoch},
        MAX_REMEMBERED_NAMES);
    return kept;
}

static inline const void *find(struct memo *memo, const void *original, copier *copy)
{
    if (!original)
        return NULL;
    const struct memo_entry *known = memo_find(memo, (uintptr_t)original);
    if (likely(known && known->version == registry_epoch()))
        return known->value;
    return copy_and_remember(memo, original, copy);
}

const char *names_variable(struct memo *memo, const char *name)
{
    return find(memo, name, copy_variable);
}

const char *names_kernel(struct memo *memo, const char *symbol)
{
    return find(memo, symbol, copy_text);
}

const struct ferry_ompt_place *names_place(struct memo *memo, const struct __tgt_ident *ident)
{
    return find(memo, ident, copy_place);
}
