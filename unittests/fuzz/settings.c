/* The same text as the value of a setting of each kind. */
#include "support/settings.h"
#include "fuzz.h"
#include "support/diagnostics.h"
#include <stdio.h>
#include <unistd.h>

static void parse_as(const char *name, const char *text)
{
    char *environment[2] = {NULL, NULL}, **real = environ;
    int length = asprintf(&environment[0], "%s=%s", name, text);
    assert(length > 0);
    environ = environment; /* setenv would keep every value for ever */
    struct settings result;
    enum ferry_status status = settings_parse(&result);
    environ = real;
    free(environment[0]);
    if (status != FERRY_OK) {
        assert(strncmp(failure(), name, strlen(name)) == 0);
        return;
    }
#define CHECK_RANGE(field, standard, least, most) \
    assert(result.tuning.field - (least) <= (uint64_t)(most) - (least));
    TUNING_VALUES(CHECK_RANGE)
    assert(result.teams <= INT32_MAX && result.info <= UINT32_MAX);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const names[] = {
        "FERRY_TUNING",      "FERRY_POOL_LIMIT",   "OMP_NUM_TEAMS",
        "LIBOMPTARGET_INFO", "OMP_TARGET_OFFLOAD", "LIBOMPTARGET_TREAT_ATTACH_AUTO_AS_ALWAYS"};
    char *text = copy_as_text(data, size);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        parse_as(names[i], text);
    free(text);
    return 0;
}
