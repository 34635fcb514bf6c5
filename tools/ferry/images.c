#include "ferry/images.h"

#include <omptarget.h>
#include <string.h>

struct span {
    const char *bytes;
    size_t size;
};

/* The section holds one package after another, with padding between. Offsets count from the start
 * of a package. Version 2 may hold several entries, and adds a length to each string pair. */
struct package_header {
    uint8_t magic[4];
    uint32_t version;
    uint64_t size;
    uint64_t entries_offset;
    uint64_t entry_count; /* in version 1, the size of its only entry */
};

struct package_entry {
    uint16_t image_kind;
    uint16_t offload_kind;
    uint32_t flags;
    uint64_t strings_offset;
    uint64_t string_count;
    uint64_t image_offset;
    uint64_t image_size;
};

enum { OFFLOAD_KIND_OPENMP = 1 };

static struct span find_section(const struct program *program, const char *wanted)
{
    const Elf_Data *data = program_section(program, wanted);
    return data ? (struct span){data->d_buf, data->d_size} : (struct span){"", 0};
}

static gboolean holds(struct span span, uint64_t offset, uint64_t size)
{
    return offset <= span.size && size <= span.size - offset;
}

static gboolean read_at(struct span span, uint64_t offset, void *record, size_t size)
{
    if (!holds(span, offset, size))
        return FALSE;
    memcpy(record, span.bytes + offset, size);
    return TRUE;
}

static const char *string_at(struct span span, uint64_t offset)
{
    gboolean ends = offset < span.size && memchr(span.bytes + offset, 0, span.size - offset);
    return ends ? span.bytes + offset : "";
}

static gboolean read_entry(struct span package, uint32_t version, uint64_t offset, GArray *images)
{
    struct package_entry entry;
    if (!read_at(package, offset, &entry, sizeof entry) ||
        !holds(package, entry.image_offset, entry.image_size))
        return FALSE;

    struct image image = {"", "", package.bytes + entry.image_offset, entry.image_size};
    size_t pair_bytes = (version == 1 ? 2 : 3) * sizeof(uint64_t);
    for (uint64_t i = 0; i < entry.string_count; i++) {
        uint64_t pair[2];
        if (!read_at(package, entry.strings_offset + i * pair_bytes, pair, sizeof pair))
            return FALSE;
        if (strcmp(string_at(package, pair[0]), "triple") == 0)
            image.triple = string_at(package, pair[1]);
        else if (strcmp(string_at(package, pair[0]), "arch") == 0)
            image.architecture = string_at(package, pair[1]);
    }
    if (entry.offload_kind == OFFLOAD_KIND_OPENMP)
        g_array_append_val(images, image);
    return TRUE;
}

/* Returns the package's size, or 0 if it cannot be read. */
static size_t read_package(struct span package, GArray *images)
{
    struct package_header header;
    if (!read_at(package, 0, &header, sizeof header) ||
        memcmp(header.magic, "\x10\xff\x10\xad", sizeof header.magic) != 0 ||
        (header.version != 1 && header.version != 2) || header.size > package.size)
        return 0;
    package.size = header.size;
    for (uint64_t i = 0; i < (header.version == 1 ? 1 : header.entry_count); i++)
        if (!read_entry(package, header.version,
                        header.entries_offset + i * sizeof(struct package_entry), images))
            return 0;
    return package.size;
}

GArray *images_read(const struct program *program, GError **error)
{
    struct span section = find_section(program, ".llvm.offloading");
    g_autoptr(GArray) images = g_array_new(FALSE, FALSE, sizeof(struct image));
    for (size_t at = 0, step; at < section.size; at += step) {
        struct span rest = {section.bytes + at, section.size - at};
        step = *rest.bytes ? read_package(rest, images) : 1;
        if (!step) {
            g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL,
                        "its section .llvm.offloading is damaged at byte %zu, or comes from a "
                        "compiler newer than Ferry",
                        at);
            return NULL;
        }
    }
    return g_steal_pointer(&images);
}

int64_t images_requirements(const struct program *program)
{
    int64_t flags = 0;
    struct span table = find_section(program, "llvm_offload_entries");
    struct __tgt_offload_entry entry;
    for (size_t at = 0; read_at(table, at, &entry, sizeof entry); at += sizeof entry)
        if (entry.Kind == OFFLOAD_KIND_OPENMP && entry.Flags == OMP_REGISTER_REQUIRES)
            flags |= (int64_t)entry.Data;

    table = find_section(program, "omp_offloading_entries");
    struct {
        uint64_t address, name, size;
        int32_t flags, data;
    } clang19;
    for (size_t at = 0; read_at(table, at, &clang19, sizeof clang19); at += sizeof clang19)
        if (clang19.flags == OMP_REGISTER_REQUIRES)
            flags |= clang19.data;
    return flags;
}
