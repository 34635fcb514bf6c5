#include "compilers/sections.h"

#include "compilers/subscripts.h"
#include "compilers/versions.h"
#include "support/diagnostics.h"
#include "support/source.h"
#include <string.h>

#define USE_RECT "copy it with omp_target_memcpy_rect"
#define ALONE "update it in a directive of its own"

/* One for each dimension, outermost first, and a last one for the element: {0, 1, its size} up to
 * clang 22, and {0, its size, 1} from 23 on. */
struct record {
    uint64_t offset; /* an index up to clang 22, and bytes from 23 on */
    uint64_t count;
    uint64_t stride; /* in bytes, with the section's step multiplied in */
};

struct section {
    const struct map_list *list;
    size_t index;
    const struct record *records;
    /* The entry's size. It is the number of records, except that up to clang 22 an innermost length
     * that is not a constant leaves that length here, in bytes. */
    size_t size;
    unsigned compiler;
    struct subscripts text;
    size_t rank; /* the number of records before the element's */
};

static COLD enum ferry_status refuse(const char *name, const char *cause, const char *remedy)
{
    struct source_text text = source_variable(name);
    return fail(FERRY_UNSUPPORTED, "cannot update the strided section%s%s: %s; %s",
                text.text[0] ? " " : "", text.text, cause, remedy);
}

static const char *name_of(const struct section *section)
{
    return section->list->names ? section->list->names[section->index] : NULL;
}

static enum ferry_status refuse_garbled(const struct section *section)
{
    return refuse(name_of(section), "this compiler garbles it when it follows a structure's member",
                  ALONE ", and check that its lengths and strides are positive");
}

static bool is_element(const struct record *record)
{
    return record->offset == 0 && (record->count == 1 || record->stride == 1);
}

static size_t element_bytes(const struct record *element)
{
    return element->count * element->stride;
}

/* AddressSanitizer moves a frame's arrays to a stack of its own. */
#define IF_SANITIZED __attribute__((weak, visibility("default")))
IF_SANITIZED void *__asan_get_current_fake_stack(void);
IF_SANITIZED void *__asan_addr_is_in_fake_stack(void *stack, const void *address, void **begin,
                                                void **end);

/* A list in a frame of the stack has at least one size that is not a constant. A task's copy of the
 * list, which lies on the heap, tells nothing. */
static bool size_is_surely_bytes(const struct section *section)
{
    uintptr_t above_us = (uintptr_t)section->list->sizes - (uintptr_t)__builtin_frame_address(0);
    bool is_moved = __asan_addr_is_in_fake_stack &&
                    __asan_addr_is_in_fake_stack(__asan_get_current_fake_stack(),
                                                 section->list->sizes, NULL, NULL);
    return section->list->count == 1 && (above_us < 64 * KIB || is_moved);
}

/* Nothing marks the element's record, and the dimension [0:1] looks just like one. So this goes on
 * to the next record only when the size rules out that the list ends here. */
static enum ferry_status find_rank_from_records(struct section *section)
{
    const struct record *records = section->records;
    size_t size = section->size;
    bool may_be_count = !size_is_surely_bytes(section);
    for (size_t last = 1; last <= MAX_SECTION_RANK; last++) {
        const struct record *outer = &records[last - 1], *record = &records[last];
        if (outer->stride == 0 || outer->count > PTRDIFF_MAX)
            break;
        section->rank = last;
        if (!is_element(record))
            continue;
        if (may_be_count && last + 1 == size)
            return FERRY_OK;
        if (record->count != 1 || outer->count * record->stride != size)
            continue;
        /* Were this record a row that the last dimension fills, the same bytes would be copied.
         * But the index before it would count something else. */
        bool index_is_unclear = size == record->stride && size > 1 && outer->offset > 0 &&
                                outer->stride != record->stride;
        bool may_go_on =
            index_is_unclear || (may_be_count && size > last + 1 && size <= MAX_SECTION_RANK + 1);
        return may_go_on ? refuse(NULL, "the compiler does not say how many dimensions it has",
                                  "build with ferry-cc or -g, or give its last dimension a "
                                  "constant length")
                         : FERRY_OK;
    }
    return refuse_garbled(section);
}

static enum ferry_status find_rank(struct section *section)
{
    bool size_is_count = section->compiler >= 23 || source_if_loaded(section->list->sizes);
    if (section->text.rank == 0 && !size_is_count)
        return find_rank_from_records(section);
    section->rank = section->text.rank > 0 ? section->text.rank : section->size - 1;
    if (section->rank == 0 || section->rank > MAX_SECTION_RANK ||
        (size_is_count && section->size != section->rank + 1))
        return refuse_garbled(section);

    const struct record *element = &section->records[section->rank];
    bool fits = section->size == section->rank + 1 ||
                section->size == element[-1].count * element_bytes(element);
    return is_element(element) && fits ? FERRY_OK : refuse_garbled(section);
}

/* The compiler counts its entries wrongly once it has met a member, and gives the sections that
 * follow no records, or another's. Clang 22 copes if the member has an entry for its structure. */
static bool follows_member_in_old_compiler(const struct section *section)
{
    for (size_t i = 0; section->compiler < 22 && i <= section->index; i++)
        if (map_list_parent(section->list, i))
            return true;
    return false;
}

/* A member's base is its structure, and nothing gives the member's offset. But the structure's
 * entry runs from the first element named in its lowest member through the first in its highest. So
 * the section has whichever of those two ends no other member has. */
static enum ferry_status find_member_start(const struct section *section, uintptr_t *start)
{
    const struct map_list *list = section->list;
    size_t parent = map_list_parent(list, section->index);
    uintptr_t lowest = (uintptr_t)list->begins[parent - 1];
    uintptr_t highest = lowest + (size_t)list->sizes[parent - 1] - 1;
    bool may_be_lowest = true, may_be_highest = true;
    for (size_t i = parent; i < list->count; i++) {
        if (i == section->index || map_list_parent(list, i) != parent)
            continue;
        uintptr_t begin = (uintptr_t)list->begins[i];
        bool is_known = !(list->types[i] & OMP_TGT_MAPTYPE_NON_CONTIG) && list->sizes[i] > 0;
        may_be_lowest &= is_known && begin != lowest;
        may_be_highest &= is_known && highest - begin >= (size_t)list->sizes[i];
    }
    if (!may_be_lowest && !may_be_highest)
        return refuse(
            name_of(section),
            "this compiler does not say where it lies among the structure's other members", ALONE);
    *start = may_be_lowest ? lowest : highest + 1 - element_bytes(&section->records[section->rank]);
    return FERRY_OK;
}

/* An index in an outer dimension counts rows, but the compiler gives only their size times the
 * step. The text has the step. Without text nothing shows that it is not 1. */
static enum ferry_status find_offset(const struct section *section, size_t dimension, size_t *bytes)
{
    const struct record *record = &section->records[dimension];
    const struct record *element = &section->records[section->rank];
    uint64_t step = section->text.rank > 0 ? section->text.dimensions[dimension].step : 1;
    bool is_in_bytes = element->count != 1 || (element->stride == 1 && section->compiler >= 23);
    if (is_in_bytes || record->offset == 0)
        *bytes = record->offset;
    else if (dimension + 1 == section->rank)
        *bytes = record->offset * element_bytes(element);
    else if (step != NOT_LITERAL && step > 0)
        *bytes = record->offset * (record->stride / step);
    else
        return refuse(name_of(section),
                      "this compiler loses the size of a row when an outer dimension has both a "
                      "lower bound and a stride",
                      "write that stride as a number, or " USE_RECT);
    return FERRY_OK;
}

static enum ferry_status find_start(const struct section *section, uintptr_t *start)
{
    const struct map_list *list = section->list;
    size_t parent = map_list_parent(list, section->index);
    *start = (uintptr_t)list->bases[section->index];
    if (list->types[section->index] & OMP_TGT_MAPTYPE_PTR_AND_OBJ)
        *start = *(const uintptr_t *)*start;
    else if (parent > 0 && parent <= section->index)
        return find_member_start(section, start);
    if (section->text.starts_with_index)
        return refuse(
            name_of(section),
            "this compiler drops an array's subscript that comes before a section",
            "write a[i:1] for a[i] or, if a[i] is a pointer, copy it to a variable first");
    for (size_t i = 0, bytes; i < section->rank; i++) {
        TRY(find_offset(section, i, &bytes));
        *start += bytes;
    }
    return FERRY_OK;
}

static enum ferry_status fill_box(const struct section *section, uintptr_t start, struct box *box)
{
    const struct record *records = section->records;
    box_init(box, (void *)start, (void *)start, element_bytes(&records[section->rank]));
    for (size_t i = section->rank; i-- > 0;)
        if (!box_repeat(box, (struct box_dimension){records[i].count, records[i].stride,
                                                    records[i].stride}))
            return fail(FERRY_INVALID,
                        "a strided section with length %td and a stride of %td bytes overlaps "
                        "itself; lengths and strides must be positive and within the array",
                        (ptrdiff_t)records[i].count, (ptrdiff_t)records[i].stride);
    size_t span = box_from_span(box);
    if (span > PTRDIFF_MAX || start + span < start)
        return fail(FERRY_INVALID, "a strided section lies outside memory; check its bounds for a "
                                   "negative or uninitialised value");
    return FERRY_OK;
}

enum ferry_status section_decode(const struct map_list *list, size_t index, struct box *box)
{
    struct section section = {.list = list,
                              .index = index,
                              .records = list->begins[index],
                              .size = (size_t)list->sizes[index],
                              .compiler = versions_compiler_of(list->types)};
    box_init(box, NULL, NULL, 0);
    if (!section.records || follows_member_in_old_compiler(&section))
        return refuse_garbled(&section);
    if (section.size == 0)
        return FERRY_OK;
    if (!subscripts_read(name_of(&section), &section.text))
        return refuse(name_of(&section), "it has more than 15 dimensions", USE_RECT);
    uintptr_t start;
    TRY(find_rank(&section));
    TRY(find_start(&section, &start));
    return fill_box(&section, start, box);
}

static OUT_OF_LINE enum ferry_status check_steps(const char *name)
{
    struct subscripts text;
    if (!subscripts_read(name, &text))
        return FERRY_OK;
    for (size_t i = 0; i < text.rank; i++)
        if (text.dimensions[i].step != 1 && text.dimensions[i].length > 1)
            return refuse(name, "this compiler has dropped its stride",
                          "use clang 22 and a constant stride, or " USE_RECT);
    return FERRY_OK;
}

enum ferry_status section_check_contiguous(const char *name)
{
    const char *colon = strchr(name, ':');
    return colon && strchr(colon + 1, ':') ? check_steps(name) : FERRY_OK;
}
