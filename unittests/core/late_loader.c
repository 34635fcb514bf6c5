/* Uses libomp, and only then loads Ferry, as a program does when it opens a library that offloads.
 * libomp has by then stopped looking for the function that polls a deferred region. */
#include "fake_plugin.h"
#include <dlfcn.h>
#include <support/libomp.h>

static void *ferry;
static char region;
static uint64_t counter;

static int32_t run_region(int32_t thread, struct kmp_task *task)
{
    (void)thread, (void)task;
    void *address = &counter;
    int64_t size = sizeof counter;
    int64_t type = OMP_TGT_MAPTYPE_TO | OMP_TGT_MAPTYPE_FROM | OMP_TGT_MAPTYPE_TARGET_PARAM;
    struct __tgt_kernel_arguments arguments = {
        3, 1, &address, &address, &size, &type, .Flags = OMP_TGT_KERNEL_NOWAIT};
    __typeof__(__tgt_target_kernel) *launch = dlsym(ferry, "__tgt_target_kernel");
    return launch(NULL, 0, -1, 0, &region, &arguments);
}

int32_t __kmpc_omp_taskwait(const struct __tgt_ident *ident, int32_t thread);

int main(int count, char **arguments)
{
    static const struct __tgt_ident ident = {.Source = ";unknown;unknown;0;0;;"};
    int32_t thread = __kmpc_global_thread_num(&ident);
    ferry = count == 2 ? dlopen(arguments[1], RTLD_NOW) : NULL;
    if (!ferry)
        return 2;

    static const char bytes[] = FAKE_IMAGE;
    static const struct __tgt_offload_entry entry = {
        .Version = 1, .Kind = 1, .Address = &region, .SymbolName = "increment"};
    static const struct __tgt_device_image image = {bytes, &bytes[sizeof bytes - 1], NULL, NULL};
    static struct __tgt_bin_desc descriptor = {1, &image, &entry, &entry + 1, NULL, NULL};
    __typeof__(__tgt_register_lib) *register_library =
        dlsym(ferry, "__tgt_register_lib_with_requires");
    register_library(&descriptor);

    struct kmp_task *task =
        __kmpc_omp_target_task_alloc(&ident, thread, 0, sizeof *task, 0, run_region, -1);
    __kmpc_omp_task_with_deps(&ident, thread, task, 0, NULL, 0, NULL);
    __kmpc_omp_taskwait(&ident, thread);
    return counter == 1 && fake.launches == 1 ? 0 : 1;
}
