#include "ferry/command.h"
#include "ferry/survey.h"

#include <stdio.h>

static gboolean wants_json;

static const GOptionEntry options[] = {
    {"json", 0, 0, G_OPTION_ARG_NONE, &wants_json, "Print JSON, for scripts", NULL},
    G_OPTION_ENTRY_NULL,
};

static const char *text_of(const json_t *record, const char *key)
{
    const char *text = json_string_value(json_object_get(record, key));
    return text ? text : "";
}

static void print_each(const json_t *record, const char *key, void (*print)(const json_t *))
{
    const json_t *list = json_object_get(record, key);
    for (size_t i = 0; i < json_array_size(list); i++)
        print(json_array_get(list, i));
}

static void print_size(const json_t *record, const char *key)
{
    json_int_t bytes = json_integer_value(json_object_get(record, key));
    g_autofree char *size = g_format_size_full(bytes, G_FORMAT_SIZE_IEC_UNITS);
    /* GLib puts a no-break space before the unit, which a plain terminal may not show. */
    g_autofree char *plain = g_str_to_ascii(size, "C");
    fputs(plain, stdout);
}

static void print_device(const json_t *device)
{
    const json_t *number = json_object_get(device, "number");
    fputs("  ", stdout);
    if (json_is_integer(number))
        printf("device %lld: ", json_integer_value(number));
    else if (number)
        fputs("not used: ", stdout);
    printf("%s (%s), ", text_of(device, "name"), text_of(device, "architecture"));
    print_size(device, "memory_bytes");
    putchar('\n');
    if (*text_of(device, "problem"))
        printf("    %s\n", text_of(device, "problem"));
}

static void print_plugin(const json_t *plugin)
{
    size_t count = json_array_size(json_object_get(plugin, "devices"));
    if (count == 0)
        printf("%s: no devices: %s\n", text_of(plugin, "name"), text_of(plugin, "problem"));
    else
        printf("%s: %zu device%s\n", text_of(plugin, "name"), count, count == 1 ? "" : "s");
    if (*text_of(plugin, "driver"))
        printf("  driver: %s\n", text_of(plugin, "driver"));
    print_each(plugin, "devices", print_device);
}

static void print_image(const json_t *image)
{
    printf("  image for %s (%s, ", text_of(image, "offload_arch"), text_of(image, "triple"));
    print_size(image, "bytes");
    const json_t *devices = json_object_get(image, "devices");
    size_t count = json_array_size(devices);
    if (count == 0)
        printf(") is not used\n    %s", text_of(image, "problem"));
    else
        printf(") runs on device%s ", count == 1 ? "" : "s");
    for (size_t i = 0; i < count; i++)
        printf("%s%lld", i ? ", " : "", json_integer_value(json_array_get(devices, i)));
    putchar('\n');
}

static void print_note(const json_t *note)
{
    printf("  %s\n", json_string_value(note));
}

static void print_survey(const json_t *survey, gboolean has_device)
{
    print_each(survey, "plugins", print_plugin);

    const json_t *program = json_object_get(survey, "program");
    if (!program)
        return;
    printf("\n%s:\n", text_of(program, "path"));
    print_each(program, "images", print_image);
    print_each(program, "notes", print_note);
    if (!has_device)
        puts("  No device here can run it, so its regions would stay on the host.");
}

static int list_devices(char **operands)
{
    json_auto_t *survey = survey_make(operands[0]);
    const json_t *count = json_object_get(json_object_get(survey, "program"), "device_count");
    gboolean has_device = json_integer_value(count) > 0;
    if (wants_json) {
        json_dumpf(survey, stdout, JSON_INDENT(2));
        putchar('\n');
    } else {
        print_survey(survey, has_device);
    }
    tool_finish_output();
    return operands[0] && !has_device ? TOOL_EXIT_FAILURE : 0;
}

const struct command command_devices = {
    .name = "devices",
    .operands = "[PROGRAM]",
    .summary = "List the devices, and where a program would run or why not",
    .options = options,
    .most_operands = 1,
    .run = list_devices,
};
