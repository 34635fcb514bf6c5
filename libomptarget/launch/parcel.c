#include "launch/parcel.h"

#include "devices/staging.h"
#include <string.h>

enum { NARROW_BYTES = sizeof(uint32_t), WIDE_BYTES = sizeof(uint64_t) };

/* Every team takes part in unpacking and packing, which is cheap only if all run at once. */
static bool is_worth_trying(const struct lane *lane, const struct ferry_launch *launch)
{
    const struct construct *construct = &lane->construct;
    const struct kernel *kernel = lane->kernel;
    size_t pieces = construct->plan[FERRY_TO_DEVICE].count + construct->plan[FERRY_TO_HOST].count;
    return pieces > 0 && pieces <= 2 * settings.tuning.parcel_words && !construct->observed &&
           kernel->module->opens_parcels && !kernel->is_bare &&
           (uint64_t)launch->teams[0] * launch->threads[0] <= kernel->resident_threads;
}

/* The word for `bytes` at `device`, added if need be. NULL if there is no room, or if it would
 * overlap another. */
static struct parcel_word *find_word(struct parcel *parcel, const char *device, size_t bytes)
{
    for (size_t i = 0; i < settings.tuning.parcel_words; i++) {
        struct parcel_word *word = &parcel->words[i];
        uint64_t place = (uintptr_t)device | (bytes == WIDE_BYTES ? PARCEL_WIDE : 0);
        if (!word->place)
            word->place = place;
        if ((word->place & ~(uint64_t)PARCEL_UPLOAD) == place)
            return word;
        if (word->place / WIDE_BYTES == place / WIDE_BYTES && ((word->place | place) & PARCEL_WIDE))
            return NULL;
    }
    return NULL;
}

struct packing {
    struct parcel parcel;
    size_t delivery_count;
    struct ferry_copy deliveries[PARCEL_WORDS]; /* `from` is an offset in the parcel */
};

static bool pack_piece(struct packing *packing, const struct piece *piece,
                       enum ferry_direction direction)
{
    if (((uintptr_t)piece->device | piece->bytes) % NARROW_BYTES != 0)
        return false;
    for (size_t done = 0, bytes; done < piece->bytes; done += bytes) {
        const char *device = piece->device + done;
        bool is_wide = (uintptr_t)device % WIDE_BYTES == 0 && piece->bytes - done >= WIDE_BYTES;
        bytes = is_wide ? WIDE_BYTES : NARROW_BYTES;
        struct parcel_word *word = find_word(&packing->parcel, device, bytes);
        if (!word || (direction == FERRY_TO_HOST && packing->delivery_count == PARCEL_WORDS))
            return false;
        if (direction == FERRY_TO_DEVICE) {
            word->place |= PARCEL_UPLOAD;
            memcpy(&word->value, (const char *)piece_source(piece) + done, bytes);
        } else {
            packing->deliveries[packing->delivery_count++] = (struct ferry_copy){
                piece->host + done, (void *)((char *)&word->value - (char *)&packing->parcel),
                bytes};
        }
    }
    return true;
}

OUT_OF_LINE const struct parcel *parcel_pack(struct lane *lane, const struct ferry_launch *launch)
{
    if (!is_worth_trying(lane, launch))
        return NULL;
    struct construct *construct = &lane->construct;
    struct packing packing = {0};
    for (enum ferry_direction each = FERRY_TO_DEVICE; each <= FERRY_TO_HOST; each++)
        vector_each (piece, &construct->plan[each])
            if (!pack_piece(&packing, piece, each))
                return NULL;
    struct device_buffer *buffer = &lane->launch_space.parcel;
    buffer->kind = FERRY_MEMORY_PINNED;
    if (buffer->bytes == 0 &&
        device_buffer_grow(construct->device, buffer, sizeof packing.parcel) != FERRY_OK)
        return NULL;

    char *pinned = memcpy(buffer->block.address, &packing.parcel, sizeof packing.parcel);
    for (size_t i = 0; i < packing.delivery_count; i++) {
        struct ferry_copy delivery = packing.deliveries[i];
        delivery.from = pinned + (uintptr_t)delivery.from;
        *vector_push(&lane->queue.last_deliveries) = delivery;
    }
    construct->plan[FERRY_TO_DEVICE].count = construct->plan[FERRY_TO_HOST].count = 0;
    return (const struct parcel *)pinned;
}
