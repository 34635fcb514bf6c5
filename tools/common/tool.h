/* What all of Ferry's commands share. */
#ifndef FERRY_TOOLS_TOOL_H
#define FERRY_TOOLS_TOOL_H

#include <glib.h>

enum { TOOL_EXIT_FAILURE = 1, TOOL_EXIT_USAGE = 2 };

/* Prints the message after the command's name, and exits. */
_Noreturn void tool_fail(int status, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The folder that this command lies in, and the private library folder. The second is found from
 * the first, so the tree can be moved. */
const char *tool_bindir(void);
const char *tool_libdir(void);

/* The folder of the libomp that Ferry keeps where the system has another version, or NULL. The
 * caller frees it. */
char *tool_private_libomp(void);

/* Becomes the command. Failure exits with a shell's status: 127 if not found, else 126. */
_Noreturn void tool_exec(char *const *argv);

/* The exit status of a command that has printed its answer: a failed write is an error. */
int tool_finish_output(void);

#endif
