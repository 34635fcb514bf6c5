#include "ompt-connector/intern.h"

#include "support/diagnostics.h"
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *texts, *places; /* tsearch's trees */

void intern_after_fork(void)
{
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

static const void *intern(void **tree, const void *value, size_t bytes,
                          int (*compare)(const void *, const void *))
{
    pthread_mutex_lock(&lock);
    const void **node = (const void **)or_die(tsearch(value, tree, compare));
    if (*node == value)
        *node = memcpy(or_die(malloc(bytes)), value, bytes);
    const void *kept = *node;
    pthread_mutex_unlock(&lock);
    return kept;
}

static int compare_texts(const void *left, const void *right)
{
    return strcmp(left, right);
}

static int compare_places(const void *left, const void *right)
{
    const struct ferry_ompt_place *a = left, *b = right;
    if (a->line != b->line)
        return a->line < b->line ? -1 : 1;
    int order = strcmp(a->file, b->file);
    return order ? order : strcmp(a->function, b->function);
}

const char *intern_text(const char *text)
{
    return intern(&texts, text, strlen(text) + 1, compare_texts);
}

const struct ferry_ompt_place *intern_place(struct ferry_ompt_place place)
{
    return intern(&places, &place, sizeof place, compare_places);
}
