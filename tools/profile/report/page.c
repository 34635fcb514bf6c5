/* The report as one HTML file. The tables are plain markup; page.js draws the timeline. */
#include "profile/report/report.h"

#include "profile/document.h"
#include "profile/text.h"
#include "profile/timeline.h"

__asm__(".pushsection .rodata\n"
        "page_style: .incbin \"page.css\"\n.byte 0\n"
        "page_script: .incbin \"page.js\"\n.byte 0\n"
        ".popsection");
extern const char page_style[] __attribute__((visibility("hidden")));
extern const char page_script[] __attribute__((visibility("hidden")));

/* Escapes every argument. */
G_GNUC_PRINTF(2, 3) static void markup(FILE *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_markup_vprintf_escaped(format, arguments);
    va_end(arguments);
    fputs(text, out);
}

static void write_table(FILE *out, const struct table *table)
{
    static const char *const classes[] = {[COLUMN_NUMBER] = "number",
                                          [COLUMN_WORDS] = "words",
                                          [COLUMN_NAME] = "code",
                                          [COLUMN_PLACE] = "code"};
    markup(out, "<h2>%s</h2>\n<div class=scroll><table><thead><tr>", table->title);
    guint count = 0;
    for (; table->columns[count].heading; count++)
        markup(out, "<th class=%s>%s", classes[table->columns[count].kind],
               table->columns[count].heading);
    fputs("<tbody>\n", out);
    for (guint i = 0; i < table->lines->len; i++) {
        const struct line *line = &g_array_index(table->lines, struct line, i);
        fputs("<tr>", out);
        for (guint j = 0; j < count; j++)
            markup(out, "<td class=%s>%s</td>", classes[table->columns[j].kind], line->cells[j]);
        if (line->fix.advice)
            markup(out, "<tr class=fix><td><td colspan=%u><code>%s</code> %s", count - 1,
                   line->fix.directive, line->fix.advice);
        fputc('\n', out);
    }
    fputs("</table></div>\n", out);
}

static void write_sentences(FILE *out, const GPtrArray *sentences)
{
    for (guint i = 0; i < sentences->len; i++)
        markup(out, "<p>%s</p>\n", (const char *)sentences->pdata[i]);
}

static void write_timeline_data(FILE *out, const struct profile *profile)
{
    json_t *rows = json_array();
    for (guint i = 0; i < profile->rows->len; i++) {
        const struct site *site = &((const struct row *)profile->rows->pdata[i])->site;
        g_autofree char *title = text_title(site);
        g_autofree char *place = text_place(site);
        json_array_append_new(rows, json_pack("{ss ss ss}", "title", title, "place", place,
                                              "activity", activity_names[site->activity]));
    }
    json_auto_t *data =
        json_pack("{so so}", "rows", rows, "tracks", document_tracks(profile->timeline));
    g_autofree char *text = json_dumps(data, JSON_COMPACT);
    /* With no '<' in it, no name can end the element. */
    g_auto(GStrv) parts = g_strsplit(text, "<", -1);
    g_autofree char *safe = g_strjoinv("\\u003c", parts);
    fprintf(out, "<script id=data type=application/json>%s</script>\n", safe);
}

void report_write_page(const struct report *report, const struct profile *profile, FILE *out)
{
    markup(out,
           "<!doctype html>\n<html lang=en>\n<meta charset=utf-8>\n"
           "<meta name=viewport content=\"width=device-width, initial-scale=1\">\n"
           "<title>%s</title>\n",
           report->title);
    fprintf(out, "<style>\n%s</style>\n", page_style);
    markup(out, "<h1>%s</h1>\n", report->title);
    write_sentences(out, report->summary);
    if (profile->timeline->span_count > 0) {
        fputs(
            "<h2>Timeline</h2>\n"
            "<div id=controls><button id=in>Zoom in</button><button id=out>Zoom out</button>"
            "<button id=all>Show all</button><output id=range></output><span id=legend></span>"
            "</div>\n<div id=frame><canvas id=timeline tabindex=0 aria-label=Timeline></canvas>"
            "</div>\n<p class=help>Scroll or press + and - to zoom. Drag or use the arrow keys to "
            "move. Double-click an event to fit it.</p>\n<div id=tip hidden></div>\n",
            out);
        write_timeline_data(out, profile);
        fprintf(out, "<script type=module>\n%s</script>\n", page_script);
    }
    for (guint i = 0; i < report->tables->len; i++)
        write_table(out, &g_array_index(report->tables, struct table, i));
    fputs("<footer>\n", out);
    write_sentences(out, report->notes);
    fputs("</footer>\n", out);
}
