/* Keeps reading events for as long as a program runs. */
#ifndef FERRY_PROFILE_SUPERVISE_H
#define FERRY_PROFILE_SUPERVISE_H

#include "profile/collect/reader.h"

/* Runs the command, passing signals on to it. Returns its wait status. Signals stay blocked. */
int supervise_command(char **command, const struct reader *reader, struct collector *collector);

/* Ends this process as a wait status says. */
_Noreturn void supervise_end_like(int status);

/* For a process that started this one to read for it. The first returns only in a new process that
 * is nobody's child, with a descriptor for the second. */
int supervise_detach(int pid);
void supervise_follow(int process, const struct reader *reader, struct collector *collector);

#endif
