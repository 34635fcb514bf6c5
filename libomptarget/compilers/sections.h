/* The array sections of `target update`. Clang describes those that are not contiguous by a list of
 * records, which each version gets wrong in ways of its own. A section is either worked out
 * exactly, or refused with a message that says what to write instead. */
#ifndef FERRY_COMPILERS_SECTIONS_H
#define FERRY_COMPILERS_SECTIONS_H

#include "compilers/map_list.h"
#include "support/box.h"

/* For an entry that is marked as not contiguous. The box copies its host storage to itself. */
MUST_CHECK enum ferry_status section_decode(const struct map_list *list, size_t index,
                                            struct box *section);

/* For any other entry that has a name. Fails if its text has a stride that the compiler dropped. */
MUST_CHECK enum ferry_status section_check_contiguous(const char *name);

#endif
