/* Source locations, the names of map entries, and kernels' symbols. */
#include "fuzz.h"
#include "support/source.h"

static void check(struct source_text result)
{
    assert(memchr(result.text, '\0', sizeof result.text));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = copy_as_text(data, size);
    check(source_location(&(struct __tgt_ident){.Source = text}));
    check(source_variable(text));
    check(source_kernel(text));
    free(text);
    return 0;
}
