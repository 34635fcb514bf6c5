/* Growable arrays. A zeroed vector is empty. Pushing may move the elements. */
#ifndef FERRY_SUPPORT_VECTOR_H
#define FERRY_SUPPORT_VECTOR_H

#include "support/basics.h"
#include <stdlib.h>

#define VECTOR(type)            \
    struct {                    \
        __typeof__(type) *data; \
        size_t count;           \
        size_t capacity;        \
    }

COLD __attribute__((returns_nonnull)) void *vector_grow(void *data, size_t *capacity, size_t needed,
                                                        size_t element_bytes);

/* Makes room for `needed` elements in all. */
#define vector_reserve(v, needed)                                                         \
    (unlikely((needed) > (v)->capacity)                                                   \
         ? (void)((v)->data = (__typeof__((v)->data))vector_grow(                         \
                      (v)->data, &(v)->capacity, needed, sizeof(__typeof__(*(v)->data)))) \
         : (void)0)

/* The address of a new, uninitialised last element. */
#define vector_push(v) (vector_reserve(v, (v)->count + 1), &(v)->data[(v)->count++])

/* The body must not push. */
#define vector_each(element, v)                                                                  \
    for (__typeof__(*(v)->data) *(element) = (v)->data, *element##_end = (element) + (v)->count; \
         (element) != element##_end; (element)++)

#define vector_free(v) (free((v)->data), (v)->data = NULL, (v)->count = (v)->capacity = 0)

#endif
