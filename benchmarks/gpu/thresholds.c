/* Prints the name, default and range of each of the core's thresholds, for the sweep. */
#include "support/tuning.h"

#include <stdio.h>

int main(void)
{
#define PRINT(name, standard, least, most) \
    printf("%s %zu %zu %zu\n", #name, (size_t)(standard), (size_t)(least), (size_t)(most));
    TUNING_VALUES(PRINT)
    return 0;
}
