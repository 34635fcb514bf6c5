#include "ferry/command.h"

#include <locale.h>
#include <stdio.h>
#include <string.h>

static const struct command *const commands[] = {
    &command_run,
    &command_devices,
    &command_profile,
    &command_libdir,
};

static void print_help(FILE *out)
{
    fputs("Usage: ferry COMMAND [OPTION...]\n\n"
          "Ferry is an OpenMP target-offload runtime.\n\nCommands:\n",
          out);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        fprintf(out, "  %-9s%s\n", commands[i]->name, commands[i]->summary);
    fputs("\n`ferry COMMAND --help` lists a command's options, and `ferry --version` prints the\n"
          "version. ferry-cc, ferry-c++ and ferry-fc build programs.\n",
          out);
}

/* argv[0] is the command's name. */
static int run_command(const struct command *command, int argc, char **argv)
{
    g_autofree char *name = g_strconcat("ferry ", command->name, NULL);
    g_set_prgname(name);
    GOptionContext *context = g_option_context_new(command->operands);
    g_option_context_set_summary(context, command->summary);
    g_option_context_set_strict_posix(context, command->takes_program_arguments);
    if (command->options)
        g_option_context_add_main_entries(context, command->options, NULL);

    GError *error = NULL;
    if (!g_option_context_parse(context, &argc, &argv, &error))
        tool_fail(TOOL_EXIT_USAGE, "%s; see `%s --help`", error->message, name);
    g_option_context_free(context);

    /* GLib leaves the "--" in place when an operand after it looks like an option. */
    int first = argc > 1 && strcmp(argv[1], "--") == 0 ? 2 : 1;
    argv[argc] = NULL;
    if (argc - first < command->fewest_operands || argc - first > command->most_operands)
        tool_fail(TOOL_EXIT_USAGE, "usage: %s [OPTION...] %s", name, command->operands);
    return command->run(argv + first);
}

int main(int argc, char **argv)
{
    setlocale(LC_CTYPE, ""); /* GLib converts options and help by it */
    if (argc < 2) {
        print_help(stderr);
        return TOOL_EXIT_USAGE;
    }
    if (g_strv_contains((const char *[]){"--help", "-h", "help", NULL}, argv[1])) {
        print_help(stdout);
        return tool_finish_output();
    }
    if (strcmp(argv[1], "--version") == 0) {
        puts("ferry " FERRY_VERSION);
        return tool_finish_output();
    }
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        if (strcmp(argv[1], commands[i]->name) == 0)
            return run_command(commands[i], argc - 1, argv + 1);
    tool_fail(TOOL_EXIT_USAGE, "no command is called '%s'; see `ferry --help`", argv[1]);
}
