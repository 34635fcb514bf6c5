/* Opened and closed by the `libraries` scenario. It leaves its argument mapped. */
void map_and_run(int *left_behind)
{
#pragma omp target enter data map(to : left_behind[0 : 1])
#pragma omp target
    left_behind[0]++;
}
