#include "module.h"
#include "driver.h"

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define IMAGE_SUFFIX ".img"
#define TWIN_SUFFIX ".so"
#define PAGE_BYTES ((uintptr_t)4096)

/* LeakSanitizer reads the data of every library, so under it a twin's variables stay readable. */
extern void __lsan_do_leak_check(void) __attribute__((weak));

struct search {
    const char *image;
    size_t most;
    struct sim_module *module;
    char twin_path[PATH_MAX];
};

/* The contents and a NUL, or NULL. */
static char *file_read(const char *path, size_t *size)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return NULL;
    struct stat status;
    *size = fstat(file, &status) == 0 ? (size_t)status.st_size : 0;
    char *contents = sim_allocate(*size + 1);
    if (read(file, contents, *size) != (ssize_t)*size)
        sim_violation("cannot read %s", path);
    close(file);
    return contents;
}

/* CUDA is not told an image's size, so this must stop reading at the first difference. */
static bool image_equals(const char *image, const char *known, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (image[i] != known[i])
            return false;
    return size > 0;
}

static bool search_file(struct search *search, const char *folder, const char *name)
{
    const char *suffix = strrchr(name, '.');
    char path[PATH_MAX];
    if (!suffix || strcmp(suffix, IMAGE_SUFFIX) != 0 ||
        snprintf(path, sizeof path, "%s/%s", folder, name) >= PATH_MAX)
        return false;
    size_t size;
    char *known = file_read(path, &size);
    bool is_text = known && known[0] != ELFMAG0;
    if (!known || size > search->most ||
        !image_equals(search->image, known, size + (is_text && known[size - 1]))) {
        free(known);
        return false;
    }
    search->module = sim_object_create("module", sizeof *search->module);
    *search->module = (struct sim_module){.image = known, .image_size = size};
    strcpy(strrchr(strcpy(search->twin_path, path), '.'), TWIN_SUFFIX); // NOLINT: both fit
    return true;
}

static bool search_folder(struct search *search, const char *folder)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return false;
    for (const struct dirent *entry; !search->module && (entry = readdir(listing));)
        search_file(search, folder, entry->d_name);
    closedir(listing);
    return search->module;
}

static int search_beside_object(struct dl_phdr_info *object, size_t size, void *search)
{
    (void)size;
    char path[PATH_MAX], folder[PATH_MAX + 8];
    if (!realpath(object->dlpi_name[0] ? object->dlpi_name : "/proc/self/exe", path))
        return 0;
    snprintf(folder, sizeof folder, "%s.twins", path);
    return search_folder(search, folder);
}

/* The loader shares a file between those who open it, so each module opens a copy. */
static void twin_open(struct sim_module *module, const char *path)
{
    size_t size;
    char *contents = file_read(path, &size);
    module->library_file = memfd_create("twin", MFD_CLOEXEC);
    if (!contents || write(module->library_file, contents, size) != (ssize_t)size)
        sim_violation("cannot copy %s", path);
    free(contents);
    char name[64];
    snprintf(name, sizeof name, "/proc/self/fd/%d", module->library_file);
    module->library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    module->twin = module->library ? dlsym(module->library, "sim_twin") : NULL;
    if (!module->twin)
        sim_violation("cannot load %s: %s", path, dlerror());
}

/* Moves the variables' bytes away and leaves their addresses behind as device addresses. The
 * twin's link gives them pages of their own. */
static void variables_hide(const struct sim_twin *twin, struct sim_device *device)
{
    const struct sim_variable *end = twin->variables + twin->variable_count;
    for (const struct sim_variable *variable = twin->variables; variable < end; variable++) {
        void *bytes = memcpy(sim_allocate(variable->size), variable->address, variable->size);
        if (!sim_memory_adopt(SIM_MEMORY_VARIABLE, device, (uintptr_t)variable->address,
                              variable->size, bytes))
            sim_violation("variable %s overlaps memory that is still registered", variable->name);
    }
    if (__lsan_do_leak_check)
        return;
    for (const struct sim_variable *variable = twin->variables; variable < end; variable++) {
        uintptr_t offset = (uintptr_t)variable->address % PAGE_BYTES;
        mprotect((char *)variable->address - offset, offset + variable->size, PROT_NONE);
    }
}

struct sim_module *sim_module_load(const void *image, size_t size, struct sim_device *device)
{
    struct search search = {.image = image, .most = size};
    const char *folders = getenv("FERRY_SIM_TWINS");
    for (char *rest = strdupa(folders ? folders : ""); rest && !search.module;)
        search_folder(&search, strsep(&rest, ":"));
    if (!search.module && !dl_iterate_phdr(search_beside_object, &search))
        return NULL;

    struct sim_module *module = search.module;
    /* A library's constructor may be calling the driver with the loader's lock held. */
    sim_unlock();
    twin_open(module, search.twin_path);
    sim_lock();
    variables_hide(module->twin, device);
    elf_version(EV_CURRENT);
    if (module->image[0] == ELFMAG0)
        module->elf = elf_memory(module->image, module->image_size);
    return module;
}

void sim_module_unload(struct sim_module *module)
{
    if (module->running_kernels > 0)
        sim_violation("an image was unloaded before its kernels had completed");
    for (size_t i = 0; i < module->twin->variable_count; i++) {
        struct sim_region *region =
            sim_memory_find((uintptr_t)module->twin->variables[i].address, 1);
        free(region->bytes);
        sim_memory_release(region);
    }
    elf_end(module->elf);
    free(module->image);
    void *library = module->library;
    int file = module->library_file;
    sim_object_destroy(module);
    sim_unlock();
    dlclose(library);
    /* Inside another dlclose the loader only defers this one, and still knows the file's name. */
    char name[64];
    snprintf(name, sizeof name, "/proc/self/fd/%d", file);
    if (!dlopen(name, RTLD_NOW | RTLD_NOLOAD))
        close(file);
    sim_lock();
}

const struct sim_kernel *sim_module_kernel(const struct sim_module *module, const char *name)
{
    for (size_t i = 0; i < module->twin->kernel_count; i++)
        if (strcmp(module->twin->kernels[i].name, name) == 0)
            return &module->twin->kernels[i];
    return NULL;
}

const struct sim_variable *sim_module_variable(const struct sim_module *module, const char *name)
{
    GElf_Sym symbol;
    if (module->elf ? !sim_module_symbol(module, name, &symbol) : !strstr(module->image, name))
        return NULL;
    for (size_t i = 0; i < module->twin->variable_count; i++)
        if (strcmp(module->twin->variables[i].name, name) == 0)
            return &module->twin->variables[i];
    return NULL;
}

static Elf_Scn *section_named(Elf *elf, const char *name, GElf_Shdr *header)
{
    size_t names;
    if (!elf || elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, header) &&
            strcmp(elf_strptr(elf, names, header->sh_name), name) == 0)
            return section;
    return NULL;
}

Elf_Data *sim_module_section(const struct sim_module *module, const char *name)
{
    GElf_Shdr header;
    return elf_getdata(section_named(module->elf, name, &header), NULL);
}

size_t sim_module_symbol(const struct sim_module *module, const char *name, GElf_Sym *symbol)
{
    GElf_Shdr header;
    Elf_Scn *table = section_named(module->elf, ".dynsym", &header);
    if (!table)
        table = section_named(module->elf, ".symtab", &header);
    if (!table)
        return 0;
    Elf_Data *symbols = elf_getdata(table, NULL);
    for (int index = 1; gelf_getsym(symbols, index, symbol); index++)
        if (symbol->st_shndx != SHN_UNDEF &&
            strcmp(elf_strptr(module->elf, header.sh_link, symbol->st_name), name) == 0)
            return (size_t)index;
    return 0;
}
