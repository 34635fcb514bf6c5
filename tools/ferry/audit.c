/* A loader auditor (rtld-audit(7)) that answers every request for libomptarget with the file of
 * that name beside it. Unlike LD_PRELOAD, it leaves the order of libraries alone, loads nothing
 * into programs that do not offload, and accepts spaces in its path. */
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default")))

EXPORT unsigned la_version(unsigned version)
{
    return version < LAV_CURRENT ? version : LAV_CURRENT;
}

/* `relative` is taken from this auditor's folder. The loader copies the answer under its lock. */
static char *beside_auditor(const char *relative)
{
    static char path[PATH_MAX];
    Dl_info self;
    if (!dladdr(path, &self))
        return NULL;
    int folder_length = (int)(basename(self.dli_fname) - self.dli_fname);
    snprintf(path, sizeof path, "%.*s%s", folder_length, self.dli_fname, relative);
    return path;
}

EXPORT char *la_objsearch(const char *name, uintptr_t *cookie, unsigned flag)
{
    static const char wanted[] = "libomptarget.so";
    (void)cookie;

    const char *file = basename(name);
    char *answer = NULL;
    if (flag == LA_SER_ORIG && strncmp(file, wanted, strlen(wanted)) == 0) {
        answer = beside_auditor(file);
    } else if ((flag & (LA_SER_CONFIG | LA_SER_DEFAULT)) && strcmp(file, "libomp.so.5") == 0) {
        /* The search has come down to the system's libomp. If Ferry has its own, that one is too
         * old. */
        answer = beside_auditor("libomp/libomp.so.5");
        if (answer && access(answer, F_OK) != 0)
            answer = NULL;
    }
    return answer ? answer : (char *)name;
}
