#include "ferry/command.h"

#include <stdio.h>

static int print_libdir(G_GNUC_UNUSED char **operands)
{
    puts(tool_libdir());
    return tool_finish_output();
}

const struct command command_libdir = {
    .name = "libdir",
    .operands = "",
    .summary = "Print the folder that holds Ferry's libomptarget.so",
    .run = print_libdir,
};
