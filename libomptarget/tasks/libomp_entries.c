#include "tasks/libomp_entries.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

struct libomp_entries libomp;

/* Ferry's own have no version, so asking for libomp's passes over them. */
void libomp_find_entries(void)
{
#define FIND(name) libomp.name = (__typeof__(name) *)dlvsym(RTLD_DEFAULT, #name, "VERSION");
    LIBOMP_ENTRIES(FIND)
}

/* A library that dlopen brings in joins the program's symbols only after its constructors, so this
 * finds Ferry there only if it has been first for all code since the process began.
 *
 * libomp looks for __tgt_target_nowait_query once, as it starts, and aborts on a handle if it did
 * not find it. When dlopen brings Ferry in, it will find it only if it arrives with Ferry. */
__attribute__((constructor)) static void look_at_program(void)
{
    void *program = dlopen(NULL, RTLD_LAZY);
    libomp.can_poll =
        dlsym(program, "__tgt_target_nowait_query") ||
        (!dlsym(program, "__kmpc_global_num_threads") && __kmpc_global_num_threads(NULL) == 0);
#define IS_OURS(name) dlsym(program, #name) == (void *)(name) &&
    libomp.are_all_seen = LIBOMP_ENTRIES(IS_OURS) libomp.can_poll;
    dlclose(program);
}

/* `ferry run` has put the library last in LD_PRELOAD, for this process only. */
__attribute__((constructor)) static void undo_preload(void)
{
    const char *own = getenv("FERRY_PRELOADED");
    char *list = own ? getenv("LD_PRELOAD") : NULL;
    size_t others = list && strlen(list) > strlen(own) ? strlen(list) - strlen(own) : 0;
    if (list && strcmp(list + others, own) == 0) {
        if (others > 0)
            list[others - 1] = '\0';
        else
            unsetenv("LD_PRELOAD");
    }
    unsetenv("FERRY_PRELOADED");
}
