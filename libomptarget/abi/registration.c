#include "registry/events.h"
#include "registry/registry.h"
#include "support/diagnostics.h"
#include "support/ending.h"

static void register_or_die(const struct __tgt_bin_desc *desc, const int64_t *flags_begin,
                            const int64_t *flags_end)
{
    if (registry_add(desc, flags_begin, flags_end) != FERRY_OK)
        die("cannot register %s: %s", descriptor_file(desc), failure());
    event_library_registered(desc);
}

void __tgt_register_lib(struct __tgt_bin_desc *desc)
{
    register_or_die(desc, desc->RegisterRequiresBegin, desc->RegisterRequiresEnd);
}

/* What compilers call, with a descriptor that ends before the flag words. */
__attribute__((visibility("default"))) void
register_short_descriptor(const struct __tgt_bin_desc *desc) __asm__("__tgt_register_lib");

void register_short_descriptor(const struct __tgt_bin_desc *desc)
{
    register_or_die(desc, NULL, NULL);
}

void __tgt_unregister_lib(struct __tgt_bin_desc *desc)
{
    if (!atomic_load(&ending_has_begun))
        registry_remove(desc);
}

void __tgt_register_requires(int64_t flags)
{
    (void)flags;
}
