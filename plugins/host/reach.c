/* Follows every branch and call from a kernel's entry. Anything it cannot follow counts as a call
 * to libomp, which costs that kernel some speed and never a wrong result. */
#include "reach.h"

#include "identity.h"
#include <Zydis/Zydis.h>
#include <dlfcn.h>
#include <link.h>
#include <string.h>

enum { MAX_TARGETS = 1000, TARGET_SLOTS = 2039 };

struct walk {
    const struct ferry_image *image;
    ZydisDecoder decoder;
    uintptr_t targets[MAX_TARGETS]; /* of branches, in the order found */
    size_t target_count;
    uint16_t slots[TARGET_SLOTS]; /* a hash table of indices into `targets`, plus one */
};

static uint16_t *slot_for(struct walk *walk, uintptr_t address)
{
    size_t i = address % TARGET_SLOTS;
    while (walk->slots[i] && walk->targets[walk->slots[i] - 1] != address)
        i = (i + 1) % TARGET_SLOTS;
    return &walk->slots[i];
}

/* False if there are too many. */
static bool remember(struct walk *walk, uintptr_t address)
{
    uint16_t *slot = slot_for(walk, address);
    if (!*slot && walk->target_count < MAX_TARGETS) {
        walk->targets[walk->target_count++] = address;
        *slot = (uint16_t)walk->target_count;
    }
    return *slot != 0;
}

static bool is_in_c_library(uintptr_t address)
{
    struct dl_find_object object;
    if (_dl_find_object((void *)address, &object) != 0)
        return false;
    const char *file = basename(object.dlfo_link_map->l_name);
    return strncmp(file, "libc.so", 7) == 0 || strncmp(file, "libm.so", 7) == 0;
}

/* False if the walk must give up. */
static bool add_target(struct walk *walk, const ZydisDecodedInstruction *instruction,
                       const ZydisDecodedOperand *operand, uintptr_t address)
{
    ZyanU64 target;
    if (ZYAN_FAILED(ZydisCalcAbsoluteAddress(instruction, operand, address, &target)))
        return false;
    if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
        if (!range_holds(walk->image->imports, target))
            return false;
        target = *(const uintptr_t *)target;
    }
    if (!range_holds(walk->image->code, target))
        return is_in_c_library(target) || is_identity_routine(target);
    return remember(walk, target);
}

/* Follows straight-line code to its end, or to another target. False if the walk must give up. */
static bool walk_from(struct walk *walk, uintptr_t address)
{
    struct address_range code = walk->image->code;
    do {
        ZydisDecodedInstruction instruction;
        ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
        if (ZYAN_FAILED(ZydisDecoderDecodeFull(&walk->decoder, (const void *)address,
                                               code.end - address, &instruction, operands)))
            return false;
        ZydisInstructionCategory category = instruction.meta.category;
        bool branches = category == ZYDIS_CATEGORY_CALL || category == ZYDIS_CATEGORY_COND_BR ||
                        category == ZYDIS_CATEGORY_UNCOND_BR;
        if (branches && !add_target(walk, &instruction, &operands[0], address))
            return false;
        if (category == ZYDIS_CATEGORY_RET || category == ZYDIS_CATEGORY_UNCOND_BR)
            break;
        address += instruction.length;
    } while (range_holds(code, address) && !*slot_for(walk, address));
    return true;
}

bool may_reach_libomp(const struct ferry_kernel *kernel)
{
    struct walk walk = {.image = kernel->image};
    ZydisDecoderInit(&walk.decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    bool is_closed = remember(&walk, (uintptr_t)kernel->address);
    for (size_t i = 0; is_closed && i < walk.target_count; i++)
        is_closed = walk_from(&walk, walk.targets[i]);
    return !is_closed;
}
