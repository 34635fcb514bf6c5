/* atexit and C++'s static objects both call __cxa_atexit, through a slot that the loader has filled
 * in the calling library. Writing to that slot redirects that one library's calls. */
#include "common/exit_order.h"

#include <dlfcn.h>
#include <link.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct handler {
    struct handler *older;
    void (*function)(void *);
    void *argument;
};

static struct handler *_Atomic newest;

static int hold(void (*function)(void *), void *argument, void *library)
{
    (void)library;
    struct handler *handler = malloc(sizeof *handler);
    if (!handler)
        return -1;
    *handler = (struct handler){newest, function, argument};
    while (!atomic_compare_exchange_weak(&newest, &handler->older, handler))
        continue;
    return 0;
}

void exit_order_run_held(void)
{
    for (struct handler *handler; (handler = newest);) {
        if (!atomic_compare_exchange_weak(&newest, &handler, handler->older))
            continue;
        handler->function(handler->argument);
        free(handler);
    }
}

static uintptr_t dynamic_value(const struct link_map *object, ElfW(Sxword) tag)
{
    const ElfW(Dyn) *entry = object->l_ld;
    while (entry->d_tag != DT_NULL && entry->d_tag != tag)
        entry++;
    return entry->d_un.d_val;
}

/* The loader may or may not have added the load address to the dynamic section's pointers. */
static const void *dynamic_pointer(const struct link_map *object, ElfW(Sxword) tag)
{
    uintptr_t value = dynamic_value(object, tag);
    return (const void *)(value < object->l_addr ? value + object->l_addr : value);
}

struct slot_search {
    uintptr_t slot;
    bool is_read_only;
};

static int note_if_read_only(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    struct slot_search *search = context;
    uintptr_t page_mask = -(uintptr_t)getpagesize();
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum;
         part++) {
        uintptr_t begin = object->dlpi_addr + part->p_vaddr;
        search->is_read_only |= part->p_type == PT_GNU_RELRO && search->slot >= begin &&
                                search->slot < ((begin + part->p_memsz) & page_mask);
    }
    return search->is_read_only;
}

static bool redirect(uintptr_t slot)
{
    struct slot_search search = {slot, false};
    dl_iterate_phdr(note_if_read_only, &search);
    void *page = (void *)(slot & -(uintptr_t)getpagesize());
    if (search.is_read_only && mprotect(page, 1, PROT_READ | PROT_WRITE) != 0)
        return false;
    *(__typeof__(hold) **)slot = hold;
    if (search.is_read_only)
        mprotect(page, 1, PROT_READ);
    return true;
}

bool exit_order_hold_handlers_of(void *handle)
{
    static const ElfW(Sxword) tables[][2] = {{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}};
    struct link_map *object;
    if (dlinfo(handle, RTLD_DI_LINKMAP, (void *)&object) != 0)
        return false;
    const ElfW(Sym) *symbols = dynamic_pointer(object, DT_SYMTAB);
    const char *names = dynamic_pointer(object, DT_STRTAB);
    for (size_t table = 0; table < sizeof tables / sizeof *tables; table++) {
        const ElfW(Rela) *slots = dynamic_pointer(object, tables[table][0]);
        for (size_t i = 0; i < dynamic_value(object, tables[table][1]) / sizeof *slots; i++) {
            const char *name = names + symbols[ELF64_R_SYM(slots[i].r_info)].st_name;
            if (strcmp(name, "__cxa_atexit") == 0 && !redirect(object->l_addr + slots[i].r_offset))
                return false;
        }
    }
    return true;
}
