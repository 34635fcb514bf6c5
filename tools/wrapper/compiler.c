#include "wrapper/wrapper.h"

#include <stdlib.h>

enum { OLDEST_CLANG = 19, OLDEST_FLANG = 22, NEWEST_LLVM = 23 };

/* Set while a compiler is being asked its version, to catch a setting that names a wrapper. */
#define PROBING "FERRY_WRAPPER_PROBING"

const char *compiler_setting(enum language language)
{
    return (const char *[]){"FERRY_CC", "FERRY_CXX", "FERRY_FC"}[language];
}

/* A setting is one path, spaces and all, or else a command such as "ccache clang-22". */
static char **split_command(const char *text)
{
    char **words;
    if (g_file_test(text, G_FILE_TEST_EXISTS) || !g_shell_parse_argv(text, NULL, &words, NULL))
        return g_strdupv((char *[]){(char *)text, NULL});
    return words;
}

/* The major version, or 0 if the compiler does not say. */
static unsigned ask_version(const struct compiler *compiler)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_addv(builder, (const char **)compiler->command);
    g_strv_builder_add(builder, "-dumpversion");
    g_auto(GStrv) command = g_strv_builder_end(builder);
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), PROBING, "1", TRUE);

    g_autofree char *output = NULL;
    GError *error = NULL;
    if (!g_spawn_sync(NULL, command, environment, G_SPAWN_SEARCH_PATH, NULL, NULL, &output, NULL,
                      NULL, &error))
        tool_fail(127, "cannot run %s; install it, or name another compiler in %s", command[0],
                  compiler_setting(compiler->language));
    return (unsigned)strtoul(output, NULL, 10);
}

void compiler_find(struct compiler *compiler, enum language language, const char *default_path)
{
    const char *setting = compiler_setting(language);
    if (g_getenv(PROBING))
        tool_fail(TOOL_EXIT_USAGE, "%s must name a compiler, not one of Ferry's wrappers", setting);
    const char *chosen = g_getenv(setting);
    if (!chosen || !*chosen)
        chosen = default_path;

    *compiler = (struct compiler){.language = language, .command = split_command(chosen)};
    compiler->version = ask_version(compiler);
    gboolean is_flang = language == LANGUAGE_FORTRAN;
    unsigned oldest = is_flang ? OLDEST_FLANG : OLDEST_CLANG;
    if (compiler->version < oldest || compiler->version > NEWEST_LLVM)
        tool_fail(TOOL_EXIT_USAGE, "%s is not %s %u to %u; name one that is in %s", chosen,
                  is_flang ? "flang" : "clang", oldest, NEWEST_LLVM, setting);
}
