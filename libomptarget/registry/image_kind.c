/* The compiler passes an image with no label, so its first bytes decide which plugin is loaded. The
 * plugin does the real parsing. */
#include "compilers/versions.h"
#include <elf.h>
#include <ferry/inspect.h>
#include <string.h>

static bool starts_with(const void *bytes, size_t size, const char magic[static 4])
{
    return size >= 4 && memcmp(bytes, magic, 4) == 0;
}

static const char *plugin_for_elf(const void *bytes, size_t size, const char **problem)
{
    Elf64_Ehdr header;
    if (size < sizeof header) {
        *problem = "it is cut short inside its ELF header";
        return NULL;
    }
    memcpy(&header, bytes, sizeof header);
    switch (header.e_machine) {
    case EM_CUDA:
        return "cuda";
    case EM_AMDGPU:
        return "amdgpu";
    case EM_X86_64:
        return "host";
    default:
        *problem = "it is an ELF file for a processor that no plugin knows";
        return NULL;
    }
}

const char *ferry_inspect_image_plugin(const void *bytes, size_t size, const char **problem)
{
    *problem = NULL;
    if (starts_with(bytes, size, ELFMAG))
        return plugin_for_elf(bytes, size, problem);
    if (starts_with(bytes, size, "BC\xc0\xde"))
        *problem = "it is LLVM bitcode, which Ferry does not compile; link without "
                   "-fopenmp-target-jit";
    else if (starts_with(bytes, size, "\x10\xff\x10\xad"))
        *problem = "it is still in its offload wrapper; " SUPPORTED_COMPILERS;
    else if (size > 0 && memmem(bytes, size < 4096 ? size : 4096, ".target sm_", 11))
        return "cuda";
    else
        *problem = "it is neither an ELF file nor PTX text";
    return NULL;
}
