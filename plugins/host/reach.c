/* Follows every branch and call from a kernel's entry. Anything it cannot follow counts as a call
 * to libomp, which costs that kernel some speed and never a wrong result. */
#include "reach.h"

#include "identity.h"
#include <Zydis/Zydis.h>
#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_PENDING_BRANCHES = 1024 };

struct walk {
    const struct ferry_image *image;
    ZydisDecoder decoder;
    bool *seen; /* for each byte of the image's code */
    uintptr_t pending[MAX_PENDING_BRANCHES];
    size_t pending_count;
};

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
    if (walk->pending_count == MAX_PENDING_BRANCHES)
        return false;
    walk->pending[walk->pending_count++] = target;
    return true;
}

/* Follows straight-line code to its end. False if the walk must give up. */
static bool walk_from(struct walk *walk, uintptr_t address)
{
    struct address_range code = walk->image->code;
    while (range_holds(code, address) && !walk->seen[address - code.begin]) {
        walk->seen[address - code.begin] = true;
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
    }
    return true;
}

bool may_reach_libomp(const struct ferry_kernel *kernel)
{
    struct walk walk = {
        .image = kernel->image, .pending = {(uintptr_t)kernel->address}, .pending_count = 1};
    ZydisDecoderInit(&walk.decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    walk.seen = calloc(walk.image->code.end - walk.image->code.begin, sizeof *walk.seen);
    bool is_closed = walk.seen != NULL;
    while (is_closed && walk.pending_count > 0)
        is_closed = walk_from(&walk, walk.pending[--walk.pending_count]);
    free(walk.seen);
    return !is_closed;
}
