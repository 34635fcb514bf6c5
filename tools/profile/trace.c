#include "profile/trace.h"

#include "profile/document.h"
#include "profile/text.h"
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Each event is one line, and begins with all that a merge must change. */
#define LINE_START ",{\"pid\":%u,\"tid\":%u,\"ts\":%" PRIu64 ".%03u,"

struct position {
    guint process;
    guint track;
    uint64_t ns;
};

struct trace {
    FILE *out;
    int64_t started_ns;
    GHashTable *labels;      /* by row: the part of a line that is the same for all its events */
    struct position offset;  /* of the run being added */
    struct position highest; /* `ns` is unused */
};

static char *first_line(int64_t started_ns)
{
    return g_strdup_printf(
        "{\"traceEvents\":[{\"ph\":\"M\",\"name\":\"ferry_trace\",\"pid\":1,\"tid\":1,\"ts\":0,"
        "\"args\":{\"version\":%d,\"started_ns\":\"%" PRId64 "\"}}\n",
        DOCUMENT_VERSION, started_ns);
}

struct trace *trace_begin(FILE *out, int64_t started_ns)
{
    struct trace *trace = g_new0(struct trace, 1);
    trace->out = out;
    trace->started_ns = started_ns;
    trace->labels = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autofree char *line = first_line(started_ns);
    fputs(line, out);
    return trace;
}

void trace_end(struct trace *trace)
{
    fputs("]}\n", trace->out);
    g_hash_table_unref(trace->labels);
    g_free(trace);
}

static void start_line(struct trace *trace, struct position at)
{
    at.process += trace->offset.process;
    at.track += trace->offset.track;
    at.ns += trace->offset.ns;
    trace->highest.process = MAX(trace->highest.process, at.process);
    trace->highest.track = MAX(trace->highest.track, at.track);
    fprintf(trace->out, LINE_START, at.process, at.track, at.ns / 1000, (unsigned)(at.ns % 1000));
}

static char *quoted(const char *text)
{
    json_auto_t *string = json_string(text);
    return json_dumps(string, JSON_ENCODE_ANY);
}

static void add_name(struct trace *trace, const struct track *track, const char *kind,
                     const char *name)
{
    g_autofree char *string = quoted(name);
    start_line(trace, (struct position){track->process, track->id, 0});
    fprintf(trace->out, "\"ph\":\"M\",\"name\":\"%s\",\"args\":{\"name\":%s}}\n", kind, string);
}

void trace_add_track(struct trace *trace, const struct track *track)
{
    add_name(trace, track, "process_name", track->process_name);
    add_name(trace, track, "thread_name", track->name);
}

static const char *label_of(struct trace *trace, const struct row *row)
{
    char *label = g_hash_table_lookup(trace->labels, row);
    if (!label) {
        g_autofree char *title = text_title(&row->site);
        g_autofree char *place = text_place(&row->site);
        g_autofree char *quoted_title = quoted(title);
        g_autofree char *quoted_place = quoted(place);
        label = g_strdup_printf("\"ph\":\"X\",\"cat\":\"%s\",\"name\":%s,\"args\":{\"place\":%s",
                                activity_names[row->site.activity], quoted_title, quoted_place);
        g_hash_table_insert(trace->labels, (gpointer)row, label);
    }
    return label;
}

void trace_add_span(struct trace *trace, const struct track *track, const struct span *span)
{
    start_line(trace, (struct position){track->process, track->id, span->start_ns});
    fputs(label_of(trace, span->row), trace->out);
    if (span->total.bytes)
        fprintf(trace->out, ",\"bytes\":%" PRIu64, span->total.bytes);
    if (span->total.count > 1)
        fprintf(trace->out, ",\"joined_events\":%" PRIu64, span->total.count);
    uint64_t ns = span->end_ns - span->start_ns;
    fprintf(trace->out, "},\"dur\":%" PRIu64 ".%03u}\n", ns / 1000, (unsigned)(ns % 1000));
}

/* Reads the number that follows `prefix`, and moves past it. */
static gboolean read_field(char **at, const char *prefix, uint64_t *value)
{
    if (!g_str_has_prefix(*at, prefix))
        return FALSE;
    *value = g_ascii_strtoull(*at + strlen(prefix), at, 10);
    return TRUE;
}

static void copy_line(struct trace *trace, char *line)
{
    uint64_t process, track, us, ns;
    if (read_field(&line, ",{\"pid\":", &process) && read_field(&line, ",\"tid\":", &track) &&
        read_field(&line, ",\"ts\":", &us) && read_field(&line, ".", &ns) && *line == ',' &&
        g_str_has_suffix(line, "}\n")) {
        start_line(trace, (struct position){(guint)process, (guint)track, us * 1000 + ns});
        fputs(line + 1, trace->out);
    }
}

static void start_run(struct trace *trace, int64_t started_ns)
{
    trace->offset = trace->highest;
    trace->offset.ns = (uint64_t)(started_ns - trace->started_ns);
    g_hash_table_remove_all(trace->labels);
}

gboolean trace_add_file(struct trace *trace, int64_t started_ns, const char *path)
{
    FILE *in = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? fopen(path, "re") : NULL;
    if (!in)
        return FALSE;
    start_run(trace, started_ns);
    g_autofree char *expected = first_line(started_ns);
    char *line = NULL;
    size_t size = 0;
    gboolean is_of_run = getline(&line, &size, in) > 0 && strcmp(line, expected) == 0;
    while (is_of_run && getline(&line, &size, in) > 0)
        copy_line(trace, line);
    free(line);
    fclose(in);
    return is_of_run;
}

gboolean trace_add_timeline(struct trace *trace, int64_t started_ns,
                            const struct timeline *timeline)
{
    start_run(trace, started_ns);
    gboolean joined = FALSE;
    for (guint i = 0; i < timeline->tracks->len; i++) {
        const struct track *track = timeline->tracks->pdata[i];
        trace_add_track(trace, track);
        for (guint j = 0; j < track->spans->len; j++) {
            const struct span *span = &g_array_index(track->spans, struct span, j);
            trace_add_span(trace, track, span);
            joined |= span->total.count > 1;
        }
    }
    return joined;
}
