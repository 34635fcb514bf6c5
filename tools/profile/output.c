#include "profile/output.h"

#include "common/tool.h"
#include "profile/document.h"
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

static gboolean is_special(const char *path)
{
    return g_str_has_prefix(path, "/dev/fd/") || g_str_has_prefix(path, "/dev/std") ||
           (g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_REGULAR));
}

void output_add_number(struct output *output, int number)
{
    if (!output->path || is_special(output->path))
        return;
    g_autofree char *path = output->path;
    const char *dot = strrchr(basename(path), '.');
    if (!dot || dot == basename(path))
        dot = strchr(path, '\0');
    output->path = g_strdup_printf("%.*s.%d%s", (int)(dot - path), path, number, dot);
}

static const char *what_is_precious(const struct output *output, gboolean keeps_profiles)
{
    char start[128] = "";
    FILE *in = is_special(output->path) ? NULL : fopen(output->path, "re");
    if (!in)
        return NULL;
    start[fread(start, 1, sizeof start - 1, in)] = '\0';
    fclose(in);
    if (g_str_has_prefix(start, "\177ELF") || g_str_has_prefix(start, "#!"))
        return "a program";
    return keeps_profiles && strstr(start, "\"" DOCUMENT_FORMAT "\"") ? "a profile" : NULL;
}

void output_check(const struct output *output, gboolean keeps_profiles)
{
    const char *precious = output->path ? what_is_precious(output, keeps_profiles) : NULL;
    if (precious)
        tool_fail(TOOL_EXIT_USAGE, "%s would write over %s, which is %s", output->option,
                  output->path, precious);
}

void output_open(struct output *output, int pid)
{
    if (!output->path)
        return;
    gboolean special = is_special(output->path);
    int fd = open(output->path, O_WRONLY | O_CREAT | O_CLOEXEC | (special ? O_APPEND : 0), 0666);
    if (fd >= 0 && !special && flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        close(fd);
        output_add_number(output, pid);
        fprintf(stderr, "ferry: that file is being written already, so this one is %s\n",
                output->path);
        fd = open(output->path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    }
    if (fd >= 0 && (special || ftruncate(fd, 0) == 0))
        output->file = fdopen(fd, "w");
    if (!output->file)
        tool_fail(TOOL_EXIT_FAILURE, "cannot write %s: %s", output->path, g_strerror(errno));
}

gboolean output_close(struct output *output)
{
    if (!output->file)
        return TRUE;
    gboolean failed_earlier = ferror(output->file);
    errno = EIO;
    if (fclose(g_steal_pointer(&output->file)) == 0 && !failed_earlier)
        return TRUE;
    fprintf(stderr, "ferry: cannot write %s: %s\n", output->path, g_strerror(errno));
    return FALSE;
}
