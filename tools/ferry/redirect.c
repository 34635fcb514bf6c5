#include "ferry/redirect.h"

#include "common/program.h"
#include "common/tool.h"

#include <string.h>

void redirect_prepend(const char *variable, const char *item)
{
    const char *rest = g_getenv(variable);
    /* An empty element would mean the current folder. */
    g_autofree char *list = g_strjoin(":", item, rest && *rest ? rest : NULL, NULL);
    g_setenv(variable, list, TRUE);
}

/* Without this, the program would get the system's libomp, which is too old for Ferry. It goes
 * last, so that a libomp on the user's own path wins. */
static void offer_private_libomp(void)
{
    g_autofree char *folder = tool_private_libomp();
    if (!folder)
        return;
    g_autofree char *list = g_strjoin(":", g_getenv("LD_LIBRARY_PATH"), folder, NULL);
    g_setenv("LD_LIBRARY_PATH", list, TRUE);
}

/* The runtime has to come before libomp to see the program's tasks. It takes itself out of the
 * variable again, so that the program's children get nothing that they did not ask for.
 * AddressSanitizer insists on coming first of all. */
static void preload(const struct program *program)
{
    g_autofree char *library = program->asan_library ? g_strjoin(":", program->asan_library,
                                                                 program->offload_library, NULL)
                                                     : g_strdup(program->offload_library);
    const char *others = g_getenv("LD_PRELOAD");
    g_autofree char *list = others && *others ? g_strjoin(":", others, library, NULL) : NULL;
    g_setenv("LD_PRELOAD", list ? list : library, TRUE);
    g_setenv("FERRY_PRELOADED", library, TRUE);
}

struct loading_habits {
    /* LD_LIBRARY_PATH beats DT_RUNPATH and the system's folders, but DT_RPATH beats it. Only a
     * program that itself asks for libomptarget, and has no DT_RPATH, is sure to follow it. */
    gboolean follows_library_path;
    gboolean brings_libomp;
};

static struct loading_habits examine(const char *name)
{
    struct program program;
    g_autofree char *path = program_find(name);
    if (!program_open(path, &program, NULL))
        return (struct loading_habits){0};

    if (program.offload_library && !program_library_is_provided(&program))
        tool_fail(TOOL_EXIT_FAILURE,
                  "%s needs %s, which %s does not hold; rebuild it with ferry-cc", name,
                  program.offload_library, tool_libdir());
    if (program.offload_library)
        preload(&program);
    g_autofree char *libomp_folder = program_folder_with(&program, "libomp.so.5");
    struct loading_habits habits = {program.offload_library && !program.has_rpath,
                                    libomp_folder != NULL};
    program_close(&program);
    return habits;
}

void redirect_to_ferry(const char *program)
{
    const char *libdir = tool_libdir();
    if (strpbrk(libdir, ":;"))
        tool_fail(TOOL_EXIT_FAILURE, "the loader cannot search %s, whose name has ':' or ';'",
                  libdir);
    redirect_prepend("LD_LIBRARY_PATH", libdir);
    struct loading_habits habits = examine(program);
    if (!habits.brings_libomp)
        offer_private_libomp();
    if (habits.follows_library_path)
        return;

    g_autofree char *audit = g_build_filename(libdir, "ferry-audit.so", NULL);
    const char *auditors = g_getenv("LD_AUDIT");
    if (auditors && strstr(auditors, audit))
        return;
    redirect_prepend("LD_AUDIT", audit);
    /* With an auditor, glibc sizes static TLS before it has seen the program's libraries. This
     * leaves room for those that use much of it, such as jemalloc. A user's own value wins. */
    redirect_prepend("GLIBC_TUNABLES", "glibc.rtld.optional_static_tls=8192");
}
