#ifndef FERRY_TOOLS_RANKS_H
#define FERRY_TOOLS_RANKS_H

/* Sets OMP_DEFAULT_DEVICE so that the MPI ranks on this node take the program's GPUs in turn, or
 * its CPU devices if it can use no GPU. */
void ranks_choose_device(const char *program);

#endif
