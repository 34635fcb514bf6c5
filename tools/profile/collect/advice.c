#include "profile/collect/advice.h"

#include "profile/collect/waste.h"
#include "profile/text.h"

static gboolean is_fortran(const struct site *site)
{
    /* Only flang gives a name without a file. */
    return (*site->name && !*site->file) ||
           g_regex_match_simple("\\.f(or|pp|[0-9][0-9])?$", site->file, G_REGEX_CASELESS, 0);
}

/* `start` is all of the directive before the variable, which ends it. */
static struct fix with_directive(const struct row *row, const char *start, const char *advice)
{
    const struct site *site = &row->site;
    g_autofree char *directive = g_strconcat(is_fortran(site) ? "!$omp " : "#pragma omp ", start,
                                             *site->name ? site->name : "...", ")", NULL);
    return (struct fix){text_printable(directive), advice};
}

static struct fix with_clause(const struct row *row, const char *start, const char *advice)
{
    g_autofree char *clause =
        g_strconcat(start, *row->site.name ? row->site.name : "...", ")", NULL);
    return (struct fix){text_printable(clause), advice};
}

static struct fix keep_on_device(const struct row *row)
{
    bool reads = row->usage & USAGE_UPLOADED;
    bool writes = row->usage & USAGE_DEVICE_WRITES;
    const char *start = reads && writes ? "target data map(tofrom: "
                        : reads         ? "target data map(to: "
                        : writes        ? "target data map(from: "
                                        : "target data map(alloc: ";
    g_autofree char *advice = g_strconcat(
        "Put this around the loop or the regions that use it.",
        row->usage & USAGE_HOST_COPIES
            ? " The host copies a result into it: make that copy a kernel, or swap pointers."
            : "",
        row->usage & USAGE_HOST_WRITES
            ? " The host changes it in between: add `target update to` there."
            : "",
        writes ? " If the host reads it in between, add `target update from` there." : "", NULL);
    return with_directive(row, start, g_intern_string(advice));
}

static struct fix fix_routine(enum waste_kind kind)
{
    switch (kind) {
    case WASTE_REALLOCATED:
        return (struct fix){"",
                            "Call omp_target_alloc once, before the loop, and reuse the block."};
    case WASTE_LEFT_MAPPED:
        return (struct fix){"", "Call omp_target_free after the last use."};
    default:
        return (struct fix){"", "Call omp_target_memcpy only when the data has changed."};
    }
}

static struct fix fix_unused(const struct row *row)
{
    if (row->flags & EVENT_IN_UPDATE)
        return with_directive(row, "target update to(",
                              "Keep only the one that comes last before a kernel.");
    return with_clause(row, "map(alloc: ",
                       "No kernel ran before it was overwritten or unmapped. Map it like this, "
                       "or not at all.");
}

static struct fix update_if_changed(const struct row *row, gboolean uploads)
{
    struct fix update =
        with_directive(row, uploads ? "target update to(" : "target update from(", "");
    g_autofree char *directive = g_strconcat(update.directive, " if(changed)", NULL);
    g_autofree char *advice = g_strconcat(row->flags & EVENT_ALWAYS ? "Drop `always`. " : "",
                                          uploads ? "Send it only when the host has changed it. To "
                                                    "reset what kernels overwrite, use a kernel."
                                                  : "Fetch it only when a kernel has changed it.",
                                          NULL);
    return (struct fix){g_intern_string(directive), g_intern_string(advice)};
}

/* For a copy of bytes that the other side has had before. */
static struct fix fix_unchanged(const struct row *row)
{
    gboolean uploads = row->site.activity == EVENT_UPLOAD;
    if (row->flags & EVENT_PRIVATE)
        return with_directive(row, "target data map(to: ",
                              "Put this around the loop, and drop firstprivate unless the region "
                              "writes to it.");
    if (row->flags & (EVENT_IN_UPDATE | EVENT_ALWAYS))
        return update_if_changed(row, uploads);
    if (uploads || (row->usage & USAGE_REMAPPED))
        return keep_on_device(row);
    return with_clause(row, "map(to: ",
                       "It came back as it was. Use this in place of tofrom, or map(release:) on "
                       "`exit data`.");
}

static struct fix fix_for(const struct row *row, enum waste_kind kind)
{
    if (row->flags & EVENT_IN_ROUTINE)
        return fix_routine(kind);
    switch (kind) {
    case WASTE_REALLOCATED:
        return keep_on_device(row);
    case WASTE_UNUSED:
        return fix_unused(row);
    case WASTE_LEFT_MAPPED:
        return with_directive(row, "target exit data map(delete: ", "Add this after the last use.");
    default:
        return fix_unchanged(row);
    }
}

void advice_conclude(struct row *row)
{
    /* A halo may stay the same for some steps, and the last one sent is never read. Such a line is
     * right as it is. So is one that maps the same storage a second time in a whole run. */
    uint64_t needless = 0;
    for (enum waste_kind kind = 0; kind < WASTE_LEFT_MAPPED; kind++)
        needless += row->waste[kind].count;
    gboolean is_habit =
        needless * 2 >= row->large_count && row->waste[WASTE_REALLOCATED].count != 1;

    for (enum waste_kind kind = 0; kind < WASTE_KIND_COUNT; kind++) {
        if (!is_habit && kind != WASTE_LEFT_MAPPED)
            row->waste[kind] = (struct total){0};
        if (row->waste[kind].count)
            row->fixes[kind] = fix_for(row, kind);
    }
}
