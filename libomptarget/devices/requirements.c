#include "devices/requirements.h"

#include "support/diagnostics.h"

/* These must be in all of a program's units or in none (OpenMP 5.2, section 8.2). */
static const struct {
    int64_t flag;
    const char *clause;
    uint32_t trait; /* what a device needs for it; 0 if none can offer it */
} clauses[] = {
    {OMP_REQ_UNIFIED_SHARED_MEMORY, "unified_shared_memory", FERRY_DEVICE_SHARES_HOST_MEMORY},
    {OMP_REQ_UNIFIED_ADDRESS, "unified_address", FERRY_DEVICE_UNIFIED_ADDRESS},
    {OMP_REQ_REVERSE_OFFLOAD, "reverse_offload", 0},
};

enum ferry_status requirements_merge(int64_t *program, int64_t unit)
{
    if (unit == OMP_REQ_UNDEFINED)
        return FERRY_OK;
    for (size_t i = 0; *program != OMP_REQ_UNDEFINED && i < COUNT_OF(clauses); i++)
        if ((*program ^ unit) & clauses[i].flag)
            return fail(FERRY_INVALID,
                        "only some parts of the program have 'requires %s'; put it in every "
                        "file that offloads, or in none",
                        clauses[i].clause);
    *program |= unit;
    return FERRY_OK;
}

enum ferry_status requirements_check(int64_t requirements, const struct ferry_device_info *device)
{
    for (size_t i = 0; i < COUNT_OF(clauses); i++)
        if ((requirements & clauses[i].flag) && !(device->traits & clauses[i].trait))
            return fail(FERRY_UNSUPPORTED, "%s cannot meet 'requires %s'", device->name,
                        clauses[i].clause);
    return FERRY_OK;
}
