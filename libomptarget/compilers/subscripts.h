/* Reads the brackets that end an item's text, such as the last three of "s.a[i][1:n][0:4:2]". */
#ifndef FERRY_COMPILERS_SUBSCRIPTS_H
#define FERRY_COMPILERS_SUBSCRIPTS_H

#include "support/basics.h"

enum { MAX_SECTION_RANK = 15 };

/* Stands for an expression that is not a plain number. */
#define NOT_LITERAL UINT64_MAX

struct subscripts {
    /* Plain subscripts, other than [0], come straight before the first section. */
    bool starts_with_index;
    /* Brackets from the first section on, outermost first. 0 if there is no section or no text. */
    size_t rank;
    struct subscript {
        uint64_t length; /* 1 for a plain subscript */
        uint64_t step;
    } dimensions[MAX_SECTION_RANK];
};

/* `name` is a map entry's, and may be NULL. False if there are too many dimensions. */
MUST_CHECK bool subscripts_read(const char *name, struct subscripts *subscripts);

#endif
