/* Source locations, the names of map entries, and kernels' symbols. */
#include "compilers/subscripts.h"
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
    struct subscripts subscripts;
    assert(!subscripts_read(text, &subscripts) || subscripts.rank <= MAX_SECTION_RANK);
    free(text);
    return 0;
}
