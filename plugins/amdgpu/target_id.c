#include "amdgpu/target_id.h"

#include <string.h>

const char *target_id_after_triple(const char *name)
{
    enum { TRIPLE_FIELDS = 4 }; /* the last may be empty */
    const char *rest = strncmp(name, "amdg", 4) == 0 ? name : NULL;
    for (int field = 0; rest && field < TRIPLE_FIELDS; field++) {
        rest = strchr(rest, '-');
        rest = rest ? rest + 1 : NULL;
    }
    return rest ? rest : name;
}

bool target_id_is_generic(const char *target)
{
    return strstr(target, "-generic") != NULL;
}

uint32_t target_id_rank(const char *image, const char *device)
{
    size_t processor_length = strcspn(image, ":");
    if (processor_length != strcspn(device, ":") || strncmp(image, device, processor_length) != 0)
        return 0;
    uint32_t rank = target_id_is_generic(image) ? 1 : 100;
    /* A feature that the image leaves out may be on or off. */
    for (const char *feature = image + processor_length; *feature; rank++) {
        size_t length = 1 + strcspn(feature + 1, ":");
        if (!memmem(device, strlen(device), feature, length))
            return 0;
        feature += length;
    }
    return rank;
}
