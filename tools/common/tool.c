#include "common/tool.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

void tool_fail(int status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    fprintf(stderr, "%s: %s\n", program_invocation_short_name, message);
    fflush(NULL);
    _exit(status);
}

const char *tool_bindir(void)
{
    static char *bindir;
    if (!bindir) {
        GError *error = NULL;
        g_autofree char *self = g_file_read_link("/proc/self/exe", &error);
        if (!self)
            tool_fail(TOOL_EXIT_FAILURE, "cannot find Ferry's installation: %s", error->message);
        bindir = g_path_get_dirname(self);
    }
    return bindir;
}

const char *tool_libdir(void)
{
    static char *libdir;
    if (!libdir) {
        libdir = g_canonicalize_filename("../" FERRY_LIB_SUBDIR, tool_bindir());
        if (!g_file_test(libdir, G_FILE_TEST_IS_DIR))
            tool_fail(TOOL_EXIT_FAILURE,
                      "%s is missing; move Ferry's tree whole, or link to its commands", libdir);
    }
    return libdir;
}

char *tool_private_libomp(void)
{
    g_autofree char *folder = g_build_filename(tool_libdir(), "libomp", NULL);
    return g_file_test(folder, G_FILE_TEST_IS_DIR) ? g_steal_pointer(&folder) : NULL;
}

void tool_exec(char *const *argv)
{
    execvp(argv[0], argv);
    tool_fail(errno == ENOENT ? 127 : 126, "cannot run %s: %s", argv[0], g_strerror(errno));
}

int tool_finish_output(void)
{
    if (fflush(stdout) != 0 || ferror(stdout))
        tool_fail(TOOL_EXIT_FAILURE, "cannot write the output: %s", g_strerror(errno));
    return 0;
}
