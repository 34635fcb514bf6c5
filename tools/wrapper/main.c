/* Compiled once for each of ferry-cc, ferry-c++ and ferry-fc. */
#include "wrapper/wrapper.h"

int main(G_GNUC_UNUSED int argc, char **argv)
{
    return wrapper_main(WRAPPER_LANGUAGE, WRAPPER_COMPILER, argv + 1);
}
