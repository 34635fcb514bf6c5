/* Lets the tool in the test program be found through OMP_TOOL_LIBRARIES. */
#include <omp-tools.h>

ompt_start_tool_result_t *test_tool(void);

ompt_start_tool_result_t *ompt_start_tool(unsigned omp_version, const char *runtime_version)
{
    (void)omp_version, (void)runtime_version;
    return test_tool();
}
