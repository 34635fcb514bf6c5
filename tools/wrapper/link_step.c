/* Stands between the compiler and its clang-linker-wrapper, which links the device code and then
 * runs the host's linker. The compiler finds this program first, through -B.
 *
 * That tool takes the device code of an archive each time the archive is named,
 * and the copies then clash. The host's linker may need the repeats, for libraries that depend on
 * each other. So each repeat becomes a linker script that names the archive: only the host's linker
 * reads those. */
#include "wrapper/wrapper.h"

#include <ar.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static void append_expanded(GPtrArray *words, char **arguments)
{
    for (; *arguments; arguments++) {
        g_auto(GStrv) nested = response_file_read(*arguments);
        if (nested)
            append_expanded(words, nested);
        else
            g_ptr_array_add(words, g_strdup(*arguments));
    }
}

/* The value of an option such as -Lfolder or -L folder, or NULL. Steps *at over a separate one. */
static const char *take_value(const GPtrArray *words, unsigned *at, const char *option)
{
    const char *word = words->pdata[*at];
    if (!g_str_has_prefix(word, option))
        return NULL;
    return word[2] || *at + 1 == words->len ? word + 2 : words->pdata[++*at];
}

/* The file that -lNAME stands for, or NULL. */
static char *find_library(const GPtrArray *words, const char *name, gboolean wants_static)
{
    g_autofree char *shared = g_strconcat("lib", name, ".so", NULL);
    g_autofree char *archive = g_strconcat("lib", name, ".a", NULL);
    const char *files[] = {wants_static ? archive : shared, archive};
    for (unsigned i = 0; i < words->len; i++) {
        const char *folder = take_value(words, &i, "-L");
        for (size_t k = 0; folder && k < G_N_ELEMENTS(files); k++) {
            g_autofree char *path =
                g_build_filename(folder, name[0] == ':' ? name + 1 : files[k], NULL);
            if (g_file_test(path, G_FILE_TEST_EXISTS))
                return g_steal_pointer(&path);
        }
    }
    return NULL;
}

/* Text that is the same however the archive is named, or NULL if the file is no archive. */
static char *archive_identity(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    char magic[SARMAG + 1] = "";
    FILE *file = fopen(path, "rb");
    gboolean is_archive = file && fread(magic, SARMAG, 1, file) == 1 &&
                          (strcmp(magic, ARMAG) == 0 || strcmp(magic, "!<thin>\n") == 0);
    if (file)
        fclose(file);
    return is_archive ? g_strdup_printf("%lu:%lu", status.st_dev, status.st_ino) : NULL;
}

/* The path of a file in memory, which lasts as long as this process and what it becomes. */
static char *file_holding(const char *text)
{
    int file = memfd_create("ferry-link", 0);
    if (file < 0 || dprintf(file, "%s", text) < 0)
        tool_fail(TOOL_EXIT_FAILURE, "cannot make a file in memory: %s", g_strerror(errno));
    return g_strdup_printf("/proc/self/fd/%d", file);
}

/* `scripts` maps each archive that has been named to its script, once it needs one. */
static const char *script_for_repeat(GHashTable *scripts, const char *path)
{
    char *identity = path ? archive_identity(path) : NULL;
    char *script = NULL;
    if (!identity)
        return NULL;
    if (g_hash_table_lookup_extended(scripts, identity, NULL, (void **)&script) && !script) {
        g_autofree char *absolute = g_canonicalize_filename(path, NULL);
        g_autofree char *text = g_strdup_printf("INPUT(\"%s\")\n", absolute);
        script = file_holding(text);
    }
    g_hash_table_insert(scripts, identity, script);
    return script;
}

/* The same command line with the repeats replaced, or NULL if there are none. */
static GPtrArray *hide_repeated_archives(const GPtrArray *words)
{
    static GHashTable *scripts;
    scripts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) result = g_ptr_array_new();
    gboolean wants_static = FALSE, is_changed = FALSE;
    for (unsigned i = 0; i < words->len; i++) {
        unsigned first = i;
        const char *word = words->pdata[i];
        const char *library = take_value(words, &i, "-l");
        g_autofree char *path = NULL;
        if (library)
            path = find_library(words, library, wants_static);
        else if (IS_ONE_OF(word, "-Bstatic", "-static", "-Bdynamic"))
            wants_static = strcmp(word, "-Bdynamic") != 0;
        else if (word[0] != '-')
            path = g_strdup(word);

        const char *script = script_for_repeat(scripts, path);
        is_changed |= script != NULL;
        if (script)
            g_ptr_array_add(result, (char *)script);
        while (!script && first <= i)
            g_ptr_array_add(result, words->pdata[first++]);
    }
    return is_changed ? g_steal_pointer(&result) : NULL;
}

/* The words may not fit on a command line. */
static char *as_response_file(const GPtrArray *words)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (unsigned i = 0; i < words->len; i++) {
        g_autoptr(GString) word = g_string_new(words->pdata[i]);
        g_string_replace(word, "\\", "\\\\", 0);
        g_string_replace(word, "\"", "\\\"", 0);
        g_string_append_printf(text, "\"%s\"\n", word->str);
    }
    g_autofree char *path = file_holding(text->str);
    return g_strconcat("@", path, NULL);
}

/* The real tool lies beside the compiler, which is this process's parent. */
static char *find_real_tool(void)
{
    g_autofree char *parent = g_strdup_printf("/proc/%d/exe", getppid());
    g_autofree char *compiler = g_file_read_link(parent, NULL);
    g_autofree char *folder = g_path_get_dirname(compiler ? compiler : ".");
    return g_build_filename(folder, "clang-linker-wrapper", NULL);
}

int main(int argc, char **argv)
{
    (void)argc;
    static GPtrArray *words, *changed;
    words = g_ptr_array_new();
    append_expanded(words, argv + 1);
    changed = hide_repeated_archives(words);
    argv[0] = find_real_tool();
    tool_exec(changed ? (char *[]){argv[0], as_response_file(changed), NULL} : argv);
}
