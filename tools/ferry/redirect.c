#include "ferry/redirect.h"

#include "common/tool.h"
#include "ferry/program.h"

#include <string.h>

void redirect_prepend(const char *variable, const char *item)
{
    const char *rest = g_getenv(variable);
    /* An empty element would mean the current folder. */
    g_autofree char *list = g_strjoin(":", item, rest && *rest ? rest : NULL, NULL);
    g_setenv(variable, list, TRUE);
}

/* LD_LIBRARY_PATH beats DT_RUNPATH and the system's folders, but DT_RPATH beats it. Only a program
 * that itself asks for libomptarget, and has no DT_RPATH, is sure to follow it. */
static gboolean follows_library_path(const char *name)
{
    struct program program;
    g_autofree char *path = program_find(name);
    if (!program_open(path, &program, NULL))
        return FALSE;

    if (program.offload_library && !program_library_is_provided(&program))
        tool_fail(TOOL_EXIT_FAILURE,
                  "%s needs %s, which %s does not hold; rebuild it with ferry-cc", name,
                  program.offload_library, tool_libdir());
    gboolean follows = program.offload_library && !program.has_rpath;
    program_close(&program);
    return follows;
}

void redirect_to_ferry(const char *program)
{
    const char *libdir = tool_libdir();
    if (strpbrk(libdir, ":;"))
        tool_fail(TOOL_EXIT_FAILURE, "the loader cannot search %s, whose name has ':' or ';'",
                  libdir);
    redirect_prepend("LD_LIBRARY_PATH", libdir);
    if (follows_library_path(program))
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
