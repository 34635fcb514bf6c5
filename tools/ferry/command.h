/* The subcommands of `ferry`. Each defines one `struct command`, and main.c lists it. */
#ifndef FERRY_TOOLS_COMMAND_H
#define FERRY_TOOLS_COMMAND_H

#include "common/tool.h"

struct command {
    const char *name;
    const char *operands; /* as the usage line shows them */
    const char *summary;
    const GOptionEntry *options; /* may be NULL; --help is added */
    /* The first operand ends the options, because the rest are another program's. */
    gboolean takes_program_arguments;
    int fewest_operands;
    int most_operands;
    /* Called with the options parsed. `operands` ends with NULL. Returns the exit status. */
    int (*run)(char **operands);
};

extern const struct command command_devices;
extern const struct command command_libdir;
extern const struct command command_profile;
extern const struct command command_run;

#endif
