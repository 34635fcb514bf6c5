#include "support/vector.h"

#include "support/diagnostics.h"

void *vector_grow(void *data, size_t *capacity, size_t needed, size_t element_bytes)
{
    *capacity = MAX(MAX(needed, 2 * *capacity), 16);
    return or_die(reallocarray(data, *capacity, element_bytes));
}
