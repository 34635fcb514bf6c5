#include "common/elf_image.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>

bool elf_image_is_for(const void *bytes, size_t size, uint16_t machine)
{
    const size_t offset = offsetof(Elf64_Ehdr, e_machine);
    return size >= offset + sizeof machine && memcmp(bytes, ELFMAG, SELFMAG) == 0 &&
           memcmp((const char *)bytes + offset, &machine, sizeof machine) == 0;
}

static bool lies_within(uint64_t offset, uint64_t bytes, size_t size)
{
    return offset <= size && bytes <= size - offset;
}

static bool sections_are_sound(const struct elf_image *image, size_t size)
{
    size_t count, names;
    if (image->header.e_shentsize != sizeof(Elf64_Shdr) || elf_getshdrnum(image->elf, &count) ||
        elf_getshdrstrndx(image->elf, &names) || count == 0 ||
        !lies_within(image->header.e_shoff, count * sizeof(Elf64_Shdr), size))
        return false;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || !elf_strptr(image->elf, names, header.sh_name))
            return false;
        /* Relocatable cubins mark writable sections that take no room with types of their own. */
        bool takes_room = header.sh_type != SHT_NOBITS &&
                          !(header.sh_type >= SHT_LOPROC && (header.sh_flags & SHF_WRITE));
        if (takes_room && !lies_within(header.sh_offset, header.sh_size, size))
            return false;
    }
    return true;
}

static bool segments_are_sound(const struct elf_image *image, size_t size)
{
    const GElf_Ehdr *file = &image->header;
    if (file->e_phnum && (file->e_phentsize != sizeof(Elf64_Phdr) ||
                          !lies_within(file->e_phoff, file->e_phnum * sizeof(Elf64_Phdr), size)))
        return false;
    for (int i = 0; i < file->e_phnum; i++) {
        GElf_Phdr header;
        if (!gelf_getphdr(image->elf, i, &header) ||
            !lies_within(header.p_offset, header.p_filesz, size))
            return false;
    }
    return true;
}

static void start_libelf(void)
{
    elf_version(EV_CURRENT);
}

enum ferry_status elf_image_open(const void *bytes, size_t size, struct elf_image *image)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_libelf);

    /* libelf only reads an image in the host's byte order, whatever its signature says. */
    const unsigned char *ident = bytes;
    bool native = size >= sizeof(Elf64_Ehdr) && ident[EI_CLASS] == ELFCLASS64 &&
                  ident[EI_DATA] == ELFDATA2LSB;
    errno = 0;
    struct elf_image opened = {.elf = native ? elf_memory((char *)bytes, size) : NULL};
    if (opened.elf && gelf_getehdr(opened.elf, &opened.header) &&
        sections_are_sound(&opened, size) && segments_are_sound(&opened, size)) {
        *image = opened;
        return FERRY_OK;
    }
    bool lacks_memory = errno == ENOMEM;
    elf_image_close(&opened);
    if (lacks_memory)
        return FAIL_NO_HOST_MEMORY();
    return FAIL(FERRY_INVALID, "the device image (%zu bytes) is truncated or corrupt", size);
}

void elf_image_close(struct elf_image *image)
{
    elf_end(image->elf);
}

static Elf_Scn *find_section(const struct elf_image *image, const char *name, GElf_Shdr *header)
{
    size_t names;
    if (elf_getshdrstrndx(image->elf, &names))
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));)
        if (gelf_getshdr(section, header) &&
            strcmp(elf_strptr(image->elf, names, header->sh_name), name) == 0)
            return section;
    return NULL;
}

Elf_Data *elf_image_section(const struct elf_image *image, const char *name)
{
    GElf_Shdr header;
    Elf_Data *data = elf_getdata(find_section(image, name, &header), NULL);
    return data && data->d_buf ? data : NULL;
}

enum ferry_status elf_image_visit_symbols(const struct elf_image *image, symbol_visitor *visit,
                                          void *context)
{
    GElf_Shdr table;
    Elf_Scn *section = find_section(image, ".symtab", &table);
    if (!section)
        return FERRY_OK;
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
        const char *name = elf_strptr(image->elf, table.sh_link, symbol.st_name);
        if (!name)
            return FAIL(FERRY_INVALID, "the device image's symbol table is corrupt");
        TRY(visit(context, name, strlen(name)));
    }
    return FERRY_OK;
}
