#include "support/settings.h"

#include "support/diagnostics.h"
#include "support/ending.h"
#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct settings settings;

static const char *skip_spaces(const char *text)
{
    while (*text == ' ' || (*text >= '\t' && *text <= '\r'))
        text++;
    return text;
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_blank(const char *text)
{
    return strlen(skip_spaces(text)) == 0;
}

static bool is_word(const char *text, const char *word)
{
    size_t length = strlen(word);
    text = skip_spaces(text);
    return strncasecmp(text, word, length) == 0 && is_blank(text + length);
}

/* The variable's value, or NULL if it is unset or blank. */
static const char *lookup(const char *name)
{
    const char *text = getenv(name);
    return text && !is_blank(text) ? text : NULL;
}

/* Takes "4096", "0x20", "64M", "64 MiB" and "1.5gb". Units are powers of 1024. */
static bool parse_number(const char *text, uint64_t *value)
{
    text = skip_spaces(text);
    if (!is_digit(*text))
        return false;
    char *end;
    errno = 0;
    uint64_t whole = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
    /* By hand, because strtod would follow the program's locale. */
    double fraction = 0;
    if (*end == '.')
        for (double weight = 1; is_digit(*++end);)
            fraction += (*end - '0') * (weight /= 10);

    static const char units[] = "kKmMgGtT";
    const char *rest = skip_spaces(end);
    const char *unit = *rest ? strchr(units, *rest) : NULL;
    uint64_t scale = unit ? UINT64_C(1) << (10 * ((unit - units) / 2 + 1)) : 1;
    rest += unit != NULL;
    if (!is_blank(rest) && !is_word(rest, "b") && !(unit && is_word(rest, "ib")))
        return false;
    return errno == 0 && (unit || fraction == 0) && !__builtin_mul_overflow(whole, scale, value) &&
           !__builtin_add_overflow(*value, (uint64_t)(fraction * (double)scale), value);
}

static enum ferry_status parse_bounded(const char *name, const char *text, uint64_t least,
                                       uint64_t most, uint64_t *value)
{
    uint64_t number;
    if (!parse_number(text, &number))
        return fail(FERRY_INVALID, "%s is '%s'; give a whole number, such as 8, 0x20 or 64M", name,
                    text);
    if (number < least || number > most)
        return fail(FERRY_INVALID, "%s is '%s'; give a number from %" PRIu64 " to %" PRIu64, name,
                    text, least, most);
    *value = number;
    return FERRY_OK;
}

static enum ferry_status read_number(const char *name, uint64_t most, uint64_t *value)
{
    const char *text = lookup(name);
    return text ? parse_bounded(name, text, 0, most, value) : FERRY_OK;
}

/* Job scripts write -1 for every bit. */
static enum ferry_status read_mask(const char *name, uint64_t *value)
{
    const char *text = lookup(name);
    if (!text || !(is_word(text, "-1") || is_word(text, "all")))
        return read_number(name, UINT32_MAX, value);
    *value = UINT32_MAX;
    return FERRY_OK;
}

static enum ferry_status read_flag(const char *name, bool *value)
{
    static const char *const words[] = {"0", "1", "false", "true", "off", "on", "no", "yes"};
    const char *text = lookup(name);
    for (size_t i = 0; text && i < COUNT_OF(words); i++) {
        if (is_word(text, words[i])) {
            *value = i % 2;
            return FERRY_OK;
        }
    }
    return text ? fail(FERRY_INVALID, "%s is '%s'; give true or false", name, text) : FERRY_OK;
}

static enum ferry_status read_policy(enum offload_policy *policy)
{
    const char *text = lookup("OMP_TARGET_OFFLOAD");
    if (!text || is_word(text, "default"))
        *policy = OFFLOAD_DEFAULT;
    else if (is_word(text, "mandatory"))
        *policy = OFFLOAD_MANDATORY;
    else if (is_word(text, "disabled"))
        *policy = OFFLOAD_DISABLED;
    else
        return fail(FERRY_INVALID,
                    "OMP_TARGET_OFFLOAD is '%s'; give default, mandatory or disabled", text);
    return FERRY_OK;
}

static enum ferry_status set_tuning(struct tuning *tuning, char *pair)
{
    const char *key = strsep(&pair, "=");
#define SET_IF_NAMED(name, standard, least, most) \
    if (pair && is_word(key, #name))              \
        return parse_bounded("FERRY_TUNING's " #name, pair, least, most, &tuning->name);
    TUNING_VALUES(SET_IF_NAMED)
#define LIST_NAME(name, standard, least, most) " " #name
    return fail(FERRY_INVALID,
                "FERRY_TUNING has '%s'; give name=value pairs with commas between, from:%s", key,
                TUNING_VALUES(LIST_NAME));
}

static enum ferry_status read_tuning(struct tuning *tuning)
{
#define SET_DEFAULT(name, standard, least, most) tuning->name = (standard);
    TUNING_VALUES(SET_DEFAULT)
    const char *text = lookup("FERRY_TUNING");
    if (!text)
        return FERRY_OK;
    char *copy = or_die(strdup(text));
    enum ferry_status status = FERRY_OK;
    for (char *rest = copy; rest && status == FERRY_OK;) {
        char *pair = strsep(&rest, ",");
        if (!is_blank(pair))
            status = set_tuning(tuning, pair);
    }
    free(copy);
    return status;
}

enum ferry_status settings_parse(struct settings *result)
{
    *result = (struct settings){
        .largest_pooled_bytes = UINT64_MAX, .pool_idle_bytes = UINT64_MAX, .reuse_teams = true};
    const struct {
        const char *name;
        uint64_t most;
        uint64_t *value;
    } numbers[] = {
        {"LIBOMPTARGET_MEMORY_MANAGER_THRESHOLD", UINT64_MAX, &result->largest_pooled_bytes},
        {"FERRY_POOL_LIMIT", UINT64_MAX, &result->pool_idle_bytes},
        {"LIBOMPTARGET_STACK_SIZE", UINT32_MAX, &result->stack_bytes},
        {"LIBOMPTARGET_HEAP_SIZE", UINT64_MAX, &result->heap_bytes},
        {"LIBOMPTARGET_SHARED_MEMORY_SIZE", UINT32_MAX, &result->dynamic_shared_bytes},
        {"LIBOMPTARGET_MIN_THREADS_FOR_LOW_TRIP_COUNT", INT32_MAX, &result->short_loop_threads},
        {"OMP_NUM_TEAMS", INT32_MAX, &result->teams},
        {"OMP_TEAMS_THREAD_LIMIT", INT32_MAX, &result->team_thread_limit},
    };
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        TRY(read_number(numbers[i].name, numbers[i].most, numbers[i].value));
    TRY(read_mask("LIBOMPTARGET_INFO", &result->info));
    TRY(read_mask("LIBOMPTARGET_DEVICE_RTL_DEBUG", &result->device_debug));
    TRY(read_flag("LIBOMPTARGET_REUSE_BLOCKS_FOR_HIGH_TRIP_COUNT", &result->reuse_teams));
    TRY(read_flag("LIBOMPTARGET_TREAT_ATTACH_AUTO_AS_ALWAYS", &result->always_attach));
    TRY(read_policy(&result->offload));
    return read_tuning(&result->tuning);
}

static char *_Atomic first_problem;

static void note_problem(enum ferry_status status)
{
    char *text = status == FERRY_OK ? NULL : or_die(strdup(failure()));
    if (text && !atomic_compare_exchange_strong(&first_problem, &(char *){NULL}, text))
        free(text);
}

static void load(void)
{
    note_problem(settings_parse(&settings));
}

enum ferry_status settings_load(void)
{
    static struct once once = ONCE_INIT;
    run_once(&once, load);
    const char *problem = first_problem;
    return problem ? fail(FERRY_INVALID, "%s", problem) : FERRY_OK;
}

void settings_read_number(const char *name, uint64_t most, uint64_t *value)
{
    note_problem(read_number(name, most, value));
}
