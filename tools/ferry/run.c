#include "ferry/command.h"
#include "ferry/ranks.h"
#include "ferry/redirect.h"

static gboolean gpu_per_rank;

static const GOptionEntry options[] = {
    {"gpu-per-rank", 0, 0, G_OPTION_ARG_NONE, &gpu_per_rank,
     "Choose the default device by the MPI rank on this node", NULL},
    G_OPTION_ENTRY_NULL,
};

static int run_program(char **operands)
{
    if (gpu_per_rank)
        ranks_choose_device(operands[0]);
    redirect_to_ferry(operands[0]);
    tool_exec(operands);
}

const struct command command_run = {
    .name = "run",
    .operands = "PROGRAM [ARGUMENT...]",
    .summary = "Run an existing program on Ferry, without rebuilding it",
    .options = options,
    .takes_program_arguments = TRUE,
    .fewest_operands = 1,
    .most_operands = G_MAXINT,
    .run = run_program,
};
