/* Tables of offload entries, in either layout, and the records of a strided section. */
#include "compilers/sections.h"
#include "compilers/versions.h"
#include "fuzz.h"

static void read_as_table(const uint8_t *data, size_t size)
{
    struct entry_table table;
    if (versions_open_entries(data, data + size, &table) != FERRY_OK)
        return;
    assert(table.count * table.record_bytes == size);
    for (size_t i = 0; i < table.count; i++) {
        struct entry entry = versions_entry(&table, i);
        assert(entry.kind == ENTRY_OTHER || entry.kind == ENTRY_REQUIREMENTS ||
               (entry.address && entry.name));
        assert(entry.kind != ENTRY_VARIABLE || entry.size > 0);
    }
}

static void read_as_section(const uint8_t *data, size_t size)
{
    static char array[1];
    /* The list does not say how long it is, so the decoder may read as far as any could go. */
    static uint64_t words[3 * (BOX_MAX_RANK + 2)];
    size = MIN(size, sizeof words);
    memcpy(memset(words, 0, sizeof words), data, size);
    void *base = array, *records = words;
    int64_t count = (int64_t)(size / (3 * sizeof(uint64_t))), type = OMP_TGT_MAPTYPE_NON_CONTIG;
    struct map_list list = {1, &base, &records, &count, &type, NULL, NULL};
    struct box section;
    if (section_decode(&list, 0, &section) == FERRY_OK && !box_is_empty(&section)) {
        size_t span = box_from_span(&section);
        assert(section.rank <= BOX_MAX_RANK && box_bytes(&section) <= span);
        assert(span <= PTRDIFF_MAX && (uintptr_t)section.from <= UINTPTR_MAX - span);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    read_as_table(data, size);
    read_as_section(data, size);
    return 0;
}
