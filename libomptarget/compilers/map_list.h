/* A construct's clauses as the compiler passes them: parallel arrays, with an entry for each item.
 */
#ifndef FERRY_COMPILERS_MAP_LIST_H
#define FERRY_COMPILERS_MAP_LIST_H

#include <omptarget.h>

/* `names` and `mappers` may be NULL. */
struct map_list {
    size_t count;
    void **bases;
    void **begins;
    int64_t *sizes;
    int64_t *types;
    void **names;
    void **mappers;
};

/* For a member of a structure, one more than the index of the structure's entry. Otherwise 0. */
static inline size_t map_list_parent(const struct map_list *list, size_t index)
{
    return (uint64_t)list->types[index] >> OMP_TGT_MAPTYPE_MEMBER_SHIFT;
}

#endif
