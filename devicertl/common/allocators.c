/* OpenMP's allocators. Every memory space is the heap behind malloc. */
#include "platform.h"

enum {
    LEAST_ALIGNMENT = 16,
    PREDEFINED_HANDLES = 1024, /* larger handles point to a struct allocator */
    TRAIT_ALIGNMENT = 2,
    TRAIT_POOL_SIZE = 4,
    TRAIT_FALLBACK = 5,
    TRAIT_FALLBACK_ALLOCATOR = 6,
    FALLBACK_DEFAULT_MEMORY = 11,
    FALLBACK_NULL = 12,
    FALLBACK_ABORT = 13,
    FALLBACK_ALLOCATOR = 14,
};

struct trait {
    int32_t key;
    uintptr_t value; /* UINTPTR_MAX asks for the default */
};

struct allocator {
    size_t alignment;
    size_t pool_bytes;
    size_t used_bytes;
    uintptr_t fallback;
    uintptr_t fallback_allocator;
};

/* Comes just before its block. */
struct block_header {
    void *start;
    size_t bytes;
    struct allocator *owner; /* NULL if predefined */
};

static struct allocator *allocator_of(uintptr_t handle)
{
    return handle < PREDEFINED_HANDLES ? NULL : (struct allocator *)handle;
}

uintptr_t omp_init_allocator(UNUSED uintptr_t memory_space, int count, const struct trait *traits)
{
    struct allocator wanted = {1, SIZE_MAX, 0, FALLBACK_DEFAULT_MEMORY, OMP_NULL_ALLOCATOR};
    for (const struct trait *trait = traits; trait < traits + count; trait++) {
        if (trait->value == UINTPTR_MAX)
            continue;
        if (trait->key == TRAIT_ALIGNMENT)
            wanted.alignment = trait->value;
        else if (trait->key == TRAIT_POOL_SIZE)
            wanted.pool_bytes = trait->value;
        else if (trait->key == TRAIT_FALLBACK)
            wanted.fallback = trait->value;
        else if (trait->key == TRAIT_FALLBACK_ALLOCATOR)
            wanted.fallback_allocator = trait->value;
    }
    struct allocator *allocator =
        __builtin_popcountl(wanted.alignment) == 1 ? malloc(sizeof *allocator) : NULL;
    if (allocator)
        *allocator = wanted;
    return (uintptr_t)allocator;
}

void omp_destroy_allocator(uintptr_t handle)
{
    free(allocator_of(handle));
}

static void *allocator_take(struct allocator *owner, size_t alignment, size_t bytes)
{
    size_t padded;
    if (__builtin_add_overflow(bytes, sizeof(struct block_header) + alignment, &padded))
        return NULL;
    bool fits = !owner || device_add(&owner->used_bytes, bytes) + bytes <= owner->pool_bytes;
    char *start = fits ? malloc(padded) : NULL;
    if (!start) {
        if (owner)
            device_add(&owner->used_bytes, -bytes);
        return NULL;
    }
    char *block = start + sizeof(struct block_header);
    block += -(uintptr_t)block & (alignment - 1);
    ((struct block_header *)block)[-1] = (struct block_header){start, bytes, owner};
    return block;
}

void *omp_aligned_alloc(size_t alignment, size_t bytes, uintptr_t handle)
{
    if (bytes == 0 || __builtin_popcountl(alignment) != 1)
        return NULL;
    if (alignment < LEAST_ALIGNMENT)
        alignment = LEAST_ALIGNMENT;
    struct allocator *allocator =
        allocator_of(handle == OMP_NULL_ALLOCATOR ? thread_setting(allocator) : handle);
    for (;;) {
        if (allocator && allocator->alignment > alignment)
            alignment = allocator->alignment;
        void *block = allocator_take(allocator, alignment, bytes);
        if (block || !allocator || allocator->fallback == FALLBACK_NULL)
            return block;
        if (allocator->fallback == FALLBACK_ABORT)
            kernel_fail("an allocator with the fallback abort_fb is out of memory");
        bool names_another = allocator->fallback == FALLBACK_ALLOCATOR;
        allocator = names_another ? allocator_of(allocator->fallback_allocator) : NULL;
    }
}

void omp_free(void *block, UNUSED uintptr_t handle)
{
    if (!block)
        return;
    struct block_header header = ((struct block_header *)block)[-1];
    if (header.owner)
        device_add(&header.owner->used_bytes, -header.bytes);
    free(header.start);
}

void *omp_alloc(size_t bytes, uintptr_t handle)
{
    return omp_aligned_alloc(1, bytes, handle);
}

void *omp_aligned_calloc(size_t alignment, size_t count, size_t each_bytes, uintptr_t handle)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, each_bytes, &bytes))
        return NULL;
    void *block = omp_aligned_alloc(alignment, bytes, handle);
    return block ? __builtin_memset(block, 0, bytes) : NULL;
}

void *omp_calloc(size_t count, size_t each_bytes, uintptr_t handle)
{
    return omp_aligned_calloc(1, count, each_bytes, handle);
}

void *omp_realloc(void *old, size_t bytes, uintptr_t handle, uintptr_t old_handle)
{
    if (!old)
        return omp_alloc(bytes, handle);
    struct block_header header = ((struct block_header *)old)[-1];
    if (handle == OMP_NULL_ALLOCATOR)
        handle = header.owner ? (uintptr_t)header.owner : OMP_DEFAULT_MEM_ALLOC;
    void *block = omp_alloc(bytes, handle);
    if (block)
        __builtin_memcpy(block, old, bytes < header.bytes ? bytes : header.bytes);
    if (block || bytes == 0)
        omp_free(old, old_handle);
    return block;
}

/* The forms that directives use, where handles are pointers. */
void *__kmpc_alloc(UNUSED int32_t caller, size_t bytes, void *handle)
{
    return omp_alloc(bytes, (uintptr_t)handle);
}

void *__kmpc_aligned_alloc(UNUSED int32_t caller, size_t alignment, size_t bytes, void *handle)
{
    return omp_aligned_alloc(alignment, bytes, (uintptr_t)handle);
}

void __kmpc_free(UNUSED int32_t caller, void *block, void *handle)
{
    omp_free(block, (uintptr_t)handle);
}

void *__kmpc_init_allocator(UNUSED int32_t caller, void *memory_space, int32_t count,
                            const struct trait *traits)
{
    return (void *)omp_init_allocator((uintptr_t)memory_space, count, traits);
}

void __kmpc_destroy_allocator(UNUSED int32_t caller, void *handle)
{
    omp_destroy_allocator((uintptr_t)handle);
}
