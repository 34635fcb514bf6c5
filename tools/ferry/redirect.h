#ifndef FERRY_TOOLS_REDIRECT_H
#define FERRY_TOOLS_REDIRECT_H

/* Changes this process's environment so that `program`, once executed, gets Ferry's libomptarget
 * wherever it was linked to look. Scripts and launchers pass that on to what they start. */
void redirect_to_ferry(const char *program);

/* Puts `item` first in the colon-separated list that an environment variable holds. */
void redirect_prepend(const char *variable, const char *item);

#endif
