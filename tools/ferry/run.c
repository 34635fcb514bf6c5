#include "ferry/command.h"
#include "ferry/redirect.h"

static int run_program(char **operands)
{
    redirect_to_ferry(operands[0]);
    tool_exec(operands);
}

const struct command command_run = {
    .name = "run",
    .operands = "PROGRAM [ARGUMENT...]",
    .summary = "Run an existing program on Ferry, without rebuilding it",
    .takes_program_arguments = TRUE,
    .fewest_operands = 1,
    .most_operands = G_MAXINT,
    .run = run_program,
};
