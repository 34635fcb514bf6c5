#include "imports.h"

#include "identity.h"
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

static bool starts_with(const char *name, const char *prefix)
{
    return strncmp(name, prefix, strlen(prefix)) == 0;
}

/* The runtime's entry points are this plugin's exports. The search goes on into libomp. */
static void *own_export(const char *name)
{
    static void *_Atomic self;
    Dl_info plugin, owner;
    dladdr((const void *)&self, &plugin);
    if (!self)
        self = dlopen(plugin.dli_fname, RTLD_NOW | RTLD_NOLOAD);
    void *function = self ? dlsym(self, name) : NULL;
    return function && dladdr(function, &owner) && owner.dli_fbase == plugin.dli_fbase ? function
                                                                                       : NULL;
}

static void *find(const struct ferry_device *device, const char *name)
{
    void *function = (void *)identity_routine_for(device, name);
    return function ? function : own_export(name);
}

enum ferry_status import_resolve(const struct ferry_device *device, const char *name,
                                 void **function)
{
    bool is_entry_point = starts_with(name, "__kmpc_");
    *function = is_entry_point || starts_with(name, "omp_") ? find(device, name) : NULL;
    int length = (int)strlen(name);
    if (!*function && starts_with(name, "omp_") && name[length - 1] == '_') {
        char plain[64];
        snprintf(plain, sizeof plain, "%.*s", length - 1, name);
        *function = find(device, plain);
    }
    if (!*function && is_entry_point && strcmp(name, "__kmpc_error") != 0 &&
        !starts_with(name, "__kmpc_atomic_"))
        return FAIL(FERRY_UNSUPPORTED, "it calls %s, which the CPU device does not have", name);
    return FERRY_OK;
}
