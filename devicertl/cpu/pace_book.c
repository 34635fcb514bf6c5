#include "pace_book.h"

#include "state.h"
#include <string.h>

/* A kernel has a pace for each power of two of its trip count. */
enum { TRIP_COUNT_CLASSES = 24 };

static uint32_t number_of(struct cpu_kernel *kernel)
{
    static _Atomic uint32_t numbers_given;
    uint32_t none = 0;
    if (unlikely(!atomic_load_explicit(&kernel->number, memory_order_relaxed)))
        atomic_compare_exchange_strong(&kernel->number, &none, ++numbers_given);
    return atomic_load_explicit(&kernel->number, memory_order_relaxed);
}

static __attribute__((cold, noinline)) bool add_page(struct pace_book *book, uint32_t number)
{
    if (number >= book->count) {
        size_t count = 2 * (size_t)number;
        struct pace **pages =
            (struct pace **)reallocarray((void *)book->pages, count, sizeof *pages);
        if (!pages)
            return false;
        memset((void *)(pages + book->count), 0, (count - book->count) * sizeof *pages);
        *book = (struct pace_book){pages, count};
    }
    book->pages[number] = calloc(TRIP_COUNT_CLASSES, sizeof(struct pace));
    return book->pages[number] != NULL;
}

struct pace *pace_find(struct pace_book *book, struct cpu_kernel *kernel, uint64_t trip_count)
{
    uint32_t number = number_of(kernel);
    if (unlikely(number >= book->count || !book->pages[number]) && !add_page(book, number))
        return NULL;
    return &book->pages[number][MIN(63 - __builtin_clzll(trip_count), TRIP_COUNT_CLASSES - 1)];
}

void pace_book_free(struct pace_book *book)
{
    for (size_t i = 0; i < book->count; i++)
        free(book->pages[i]);
    free((void *)book->pages);
}
