/* A loader auditor (rtld-audit(7)) that answers every request for libomptarget with the file of
 * that name beside it. Unlike LD_PRELOAD, it leaves the order of libraries alone, loads nothing
 * into programs that do not offload, and accepts spaces in its path. */
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

#define EXPORT __attribute__((visibility("default")))

EXPORT unsigned la_version(unsigned version)
{
    return version < LAV_CURRENT ? version : LAV_CURRENT;
}

/* The loader calls this under its lock, and copies the answer. */
EXPORT char *la_objsearch(const char *name, uintptr_t *cookie, unsigned flag)
{
    static const char wanted[] = "libomptarget.so";
    static char path[PATH_MAX];
    (void)cookie;

    const char *file = basename(name);
    Dl_info self;
    if (flag != LA_SER_ORIG || strncmp(file, wanted, strlen(wanted)) != 0 || !dladdr(path, &self))
        return (char *)name;
    int folder_length = (int)(basename(self.dli_fname) - self.dli_fname);
    snprintf(path, sizeof path, "%.*s%s", folder_length, self.dli_fname, file);
    return path;
}
