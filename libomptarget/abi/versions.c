#include "abi/versions.h"

#include "mapping/construct.h"
#include "support/diagnostics.h"
#include <string.h>

#define SUPPORTED "Ferry runs programs from clang 19 to 23"

/* Clang 19's record. Later compilers use struct __tgt_offload_entry. */
struct short_entry {
    void *address;
    const char *name;
    uint64_t size;
    uint32_t flags;
    int32_t data;
};

enum { ENTRY_VERSION = 1, ENTRY_KIND_OPENMP = 1, KERNEL_FLAG_CUDA_STYLE = 0x2 };

static struct __tgt_offload_entry read_long_entry(const char *records, size_t index)
{
    struct __tgt_offload_entry entry;
    memcpy(&entry, records + index * sizeof entry, sizeof entry);
    return entry;
}

/* A zero first word proves nothing by itself: clang 19's `requires` record has a null address. */
static bool has_long_entries(const char *records, size_t bytes)
{
    if (bytes % sizeof(struct __tgt_offload_entry) != 0)
        return false;
    for (size_t i = 0; i < bytes / sizeof(struct __tgt_offload_entry); i++) {
        struct __tgt_offload_entry entry = read_long_entry(records, i);
        if (entry.Reserved != 0 || entry.Version != ENTRY_VERSION)
            return false;
    }
    return true;
}

static bool has_short_entries(const char *records, size_t bytes)
{
    if (bytes % sizeof(struct short_entry) != 0)
        return false;
    for (size_t offset = 0; offset < bytes; offset += sizeof(struct short_entry)) {
        struct short_entry entry;
        memcpy(&entry, records + offset, sizeof entry);
        if (!entry.address && entry.flags != OMP_REGISTER_REQUIRES)
            return false;
    }
    return true;
}

enum ferry_status versions_open_entries(const void *begin, const void *end,
                                        struct entry_table *table)
{
    if ((uintptr_t)end < (uintptr_t)begin || (!begin && end))
        return fail(FERRY_INVALID, "its table of offload entries has impossible bounds");
    size_t bytes = (uintptr_t)end - (uintptr_t)begin;
    size_t record_bytes = sizeof(struct __tgt_offload_entry);
    if (!has_long_entries(begin, bytes)) {
        record_bytes = sizeof(struct short_entry);
        if (!has_short_entries(begin, bytes))
            return fail(FERRY_INVALID,
                        "its %zu bytes of offload entries are in an unknown layout; " SUPPORTED,
                        bytes);
    }
    *table = (struct entry_table){begin, bytes / record_bytes, record_bytes};
    return FERRY_OK;
}

struct entry versions_entry(const struct entry_table *table, size_t index)
{
    struct short_entry record;
    if (table->record_bytes == sizeof record) {
        memcpy(&record, table->records + index * sizeof record, sizeof record);
    } else {
        struct __tgt_offload_entry entry = read_long_entry(table->records, index);
        if (entry.Kind != ENTRY_KIND_OPENMP)
            return (struct entry){.kind = ENTRY_OTHER};
        record = (struct short_entry){entry.Address, entry.SymbolName, entry.Size, entry.Flags,
                                      (int32_t)entry.Data};
    }

    enum entry_kind kind = record.size > 0 ? ENTRY_VARIABLE : ENTRY_KERNEL;
    if (record.flags & OMP_REGISTER_REQUIRES)
        kind = ENTRY_REQUIREMENTS;
    else if (!record.address || !record.name || (record.flags & OMP_DECLARE_TARGET_VTABLE))
        kind = ENTRY_OTHER;
    else if (record.flags & OMP_DECLARE_TARGET_INDIRECT)
        kind = ENTRY_FUNCTION;
    return (struct entry){kind, record.address, record.name, record.size, record.data};
}

/* The latest launch's version: the only sign of the compiler that data constructs can go by. */
static _Atomic uint32_t launch_version;

enum ferry_status versions_convention(const struct __tgt_kernel_arguments *arguments,
                                      enum calling_convention *convention)
{
    if (unlikely(arguments->Version !=
                 atomic_load_explicit(&launch_version, memory_order_relaxed)) ||
        unlikely(arguments->Version == 0)) {
        if (arguments->Version != 3 && arguments->Version != 5)
            return fail(FERRY_UNSUPPORTED,
                        "its kernel arguments have version %u, not 3 or 5; " SUPPORTED,
                        arguments->Version);
        atomic_store_explicit(&launch_version, arguments->Version, memory_order_relaxed);
    }
    if (unlikely(arguments->Flags & KERNEL_FLAG_CUDA_STYLE))
        return fail(FERRY_UNSUPPORTED,
                    "it is a CUDA-style launch (-foffload-via-llvm), not OpenMP");
    *convention = arguments->Version == 5 ? CALL_ENVIRONMENT_LAST : CALL_ENVIRONMENT_FIRST;
    return FERRY_OK;
}

/* Outermost first, with a last one for the element. */
struct section_record {
    uint64_t offset;
    uint64_t count;
    uint64_t stride; /* in bytes, with the section's step multiplied in */
};

/* The entry's size is the number of records if the innermost length is a constant. Otherwise the
 * compiler leaves it as that length in bytes. */
static __attribute__((no_sanitize_address)) bool ends_at(const struct section_record *records,
                                                         size_t last, size_t size)
{
    const struct section_record *element = &records[last];
    if (element->offset != 0 || (element->count != 1 && element->stride != 1))
        return false;
    return last + 1 == size ||
           (element->count == 1 && records[last - 1].count * element->stride == size);
}

/* 0 if no record ends the list. */
static size_t count_records(const struct section_record *records, size_t size)
{
    for (size_t last = 1; last <= BOX_MAX_RANK; last++) {
        if (!ends_at(records, last, size))
            continue;
        /* An inner dimension can look like the end, if sizes coincide. Only the next record
         * tells, and looking at it may read a little further into the caller's stack frame. */
        bool may_go_on = records[last].count * records[last].stride == size ||
                         (last + 1 != size && records[last].stride == 1);
        if (!may_go_on || !ends_at(records, last + 1, size))
            return last + 1;
    }
    return 0;
}

/* Clang 23 gives offsets in bytes and earlier versions give indices. The element's record shows
 * which, unless elements are single bytes. Then an outer offset too small to span a row is an
 * index, and other offsets are as the program's launches suggest. */
static bool offsets_are_bytes(const struct section_record *records, size_t count)
{
    const struct section_record *element = &records[count - 1];
    if (element->count != 1 || element->stride != 1)
        return element->count != 1;
    for (size_t i = 0; i + 2 < count; i++)
        if (records[i].offset > 0 && records[i].offset < records[i + 1].count)
            return false;
    return atomic_load_explicit(&launch_version, memory_order_relaxed) == 5;
}

static size_t parent_of(const struct map_list *list, size_t index)
{
    return (uint64_t)list->types[index] >> OMP_TGT_MAPTYPE_MEMBER_SHIFT;
}

/* A member's base is its structure, and nothing gives the member's offset. But the
 * parent entry runs from the first member's first element through the last member's. */
static enum ferry_status find_member_start(const struct map_list *list, size_t index,
                                           size_t element_bytes, uintptr_t *start)
{
    size_t parent = parent_of(list, index) - 1;
    if (index == parent + 1)
        *start = (uintptr_t)list->begins[parent];
    else if (index + 1 == list->count || parent_of(list, index + 1) != parent + 1)
        *start = (uintptr_t)list->begins[parent] + (size_t)list->sizes[parent] - element_bytes;
    else
        return fail(FERRY_UNSUPPORTED,
                    "this compiler does not say where a strided section lies between two other "
                    "members of a structure; update it in a directive of its own");
    return FERRY_OK;
}

enum ferry_status versions_decode_section(const struct map_list *list, size_t index,
                                          struct box *section)
{
    const struct section_record *records = list->begins[index];
    box_init(section, NULL, NULL, 0);
    if (list->sizes[index] == 0)
        return FERRY_OK;
    size_t count = records ? count_records(records, (size_t)list->sizes[index]) : 0;
    if (count == 0)
        return fail(FERRY_INVALID, "a strided section is described in an unknown way; " SUPPORTED);
    size_t element_bytes = records[count - 1].count * records[count - 1].stride;
    bool in_bytes = offsets_are_bytes(records, count);

    /* With indices, the innermost one counts elements. An outer one should count rows, but the
     * compiler has lost their pitch if the step is not 1; the stride is all there is. */
    uintptr_t start = (uintptr_t)list->bases[index];
    for (size_t i = 0; i + 1 < count; i++)
        start += records[i].offset *
                 (in_bytes ? 1 : (i + 2 == count ? element_bytes : records[i].stride));
    size_t parent = parent_of(list, index);
    if (list->types[index] & OMP_TGT_MAPTYPE_PTR_AND_OBJ)
        start += *(const uintptr_t *)list->bases[index] - (uintptr_t)list->bases[index];
    else if (parent > 0 && parent <= index)
        TRY(find_member_start(list, index, element_bytes, &start));

    box_init(section, (void *)start, (void *)start, element_bytes);
    for (size_t i = count - 1; i-- > 0;)
        if (!box_repeat(section, (struct box_dimension){records[i].count, records[i].stride,
                                                        records[i].stride}))
            return fail(FERRY_INVALID,
                        "a strided section with length %td and a stride of %td bytes overlaps "
                        "itself; lengths and strides must be positive and within the array",
                        (ptrdiff_t)records[i].count, (ptrdiff_t)records[i].stride);
    size_t span = box_from_span(section);
    if (span > PTRDIFF_MAX || start + span < start)
        return fail(FERRY_INVALID, "a strided section lies outside memory; check its bounds for a "
                                   "negative or uninitialised value");
    return FERRY_OK;
}
