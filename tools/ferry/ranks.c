#include "ferry/ranks.h"

#include "common/machine.h"
#include "common/tool.h"
#include "ferry/images.h"

#include <stdio.h>

/* The MPI libraries' own come before the schedulers', which an mpirun inside a job inherits. */
static const char *const rank_variables[] = {
    "OMPI_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID",
    "PALS_LOCAL_RANKID",          "FLUX_TASK_LOCAL_ID",        "SLURM_LOCALID",
};

static guint64 local_rank(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(rank_variables); i++) {
        const char *value = g_getenv(rank_variables[i]);
        guint64 rank;
        if (!value)
            continue;
        if (!g_ascii_string_to_unsigned(value, 10, 0, G_MAXINT, &rank, NULL))
            tool_fail(TOOL_EXIT_USAGE, "%s is '%s', which is not a rank", rank_variables[i], value);
        return rank;
    }
    fputs("ferry: no launcher has set a local rank, so this is rank 0; put the launcher first, as "
          "in `mpirun ferry run --gpu-per-rank PROGRAM`\n",
          stderr);
    return 0;
}

/* A script, or a program whose regions are all in libraries, does not. */
static gboolean holds_images(const char *name)
{
    struct program program;
    if (!program_open(name, &program, NULL))
        return FALSE;
    g_autoptr(GArray) images = images_read(&program, NULL);
    program_close(&program);
    return images && images->len > 0;
}

void ranks_choose_device(const char *program)
{
    guint64 rank = local_rank();
    g_autofree char *path = program_find(program);
    json_auto_t *devices = machine_devices(holds_images(path) ? path : NULL);
    json_auto_t *gpus = json_array();
    json_auto_t *cpus = json_array();
    for (size_t i = 0; i < json_array_size(devices); i++) {
        const json_t *device = json_array_get(devices, i);
        json_t *kind = machine_is_gpu(device) ? gpus : cpus;
        /* With no images to go by, suppose that the program has them for one kind of device. */
        json_t *number = json_object_get(device, "number");
        if (!number)
            json_array_append_new(kind, json_integer((json_int_t)json_array_size(kind)));
        else if (json_is_integer(number))
            json_array_append(kind, number);
    }

    const json_t *numbers = json_array_size(gpus) ? gpus : cpus;
    size_t count = json_array_size(numbers);
    if (count == 0)
        tool_fail(TOOL_EXIT_FAILURE, "no device can run %s; `ferry devices` with its name says why",
                  program);
    g_autofree char *number =
        g_strdup_printf("%lld", json_integer_value(json_array_get(numbers, rank % count)));
    g_setenv("OMP_DEFAULT_DEVICE", number, TRUE);
}
