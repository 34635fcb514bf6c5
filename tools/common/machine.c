#include "common/machine.h"

#include "common/tool.h"

json_t *machine_devices(const char *program)
{
    g_autofree char *ferry = g_build_filename(tool_bindir(), "ferry", NULL);
    const char *command[] = {ferry, "devices", "--json", "--", program, NULL};
    g_autofree char *output = NULL;
    GError *error = NULL;
    if (!g_spawn_sync(NULL, (char **)command, NULL, 0, NULL, NULL, &output, NULL, NULL, &error))
        tool_fail(TOOL_EXIT_FAILURE, "%s", error->message);
    json_auto_t *survey = json_loads(output, 0, NULL);
    if (!survey)
        tool_fail(TOOL_EXIT_FAILURE, "cannot list the devices");

    json_t *devices = json_array();
    const json_t *plugins = json_object_get(survey, "plugins");
    for (size_t i = 0; i < json_array_size(plugins); i++)
        json_array_extend(devices, json_object_get(json_array_get(plugins, i), "devices"));
    return devices;
}

int machine_is_gpu(const json_t *device)
{
    return g_strcmp0(json_string_value(json_object_get(device, "kind")), "gpu") == 0;
}
