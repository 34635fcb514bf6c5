/* AMD names a target by a processor and the features it insists on: gfx90a:sramecc+:xnack-. */
#ifndef FERRY_PLUGINS_AMDGPU_TARGET_ID_H
#define FERRY_PLUGINS_AMDGPU_TARGET_ID_H

#include <stdbool.h>
#include <stdint.h>

/* Skips the triple that code objects and the runtime put first: amdgcn-amd-amdhsa-- or, from clang
 * 23 on, amdgcn-amd-amdhsa-unknown-. */
const char *target_id_after_triple(const char *name);

/* True for a target that covers a family of processors, such as gfx11-generic. */
bool target_id_is_generic(const char *target);

/* 0 if code for `image` cannot run on `device`; otherwise higher the more exactly it fits. */
uint32_t target_id_rank(const char *image, const char *device);

#endif
