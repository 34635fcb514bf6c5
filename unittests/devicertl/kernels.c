/* Typical kernels, whose compiled form is inspected. They are never run. */
#include <omp.h>

void saxpy(int n, float a, const float *x, float *y)
{
#pragma omp target teams distribute parallel for
    for (int i = 0; i < n; i++)
        y[i] += a * x[i];
}

double dot(int n, const double *x, const double *y)
{
    double sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum)
    for (int i = 0; i < n; i++)
        sum += x[i] * y[i];
    return sum;
}

void thread_numbers(int *numbers)
{
#pragma omp target teams
#pragma omp parallel
    numbers[omp_get_team_num() * omp_get_num_threads() + omp_get_thread_num()] = 1;
}

void row_sums(int n, const double *matrix, double *sums)
{
#pragma omp target teams distribute
    for (int row = 0; row < n; row++) {
        double sum = 0;
#pragma omp parallel for reduction(+ : sum)
        for (int column = 0; column < n; column++)
            sum += matrix[row * n + column];
        sums[row] = sum;
    }
}

void dynamic_schedule(int n, float *y)
{
#pragma omp target teams distribute parallel for schedule(dynamic)
    for (int i = 0; i < n; i++)
        y[i] *= 2;
}

void sets_threads(int n, float *y)
{
#pragma omp target
    {
        omp_set_num_threads(n);
#pragma omp parallel for
        for (int i = 0; i < n; i++)
            y[i] *= 2;
    }
}

int main(void)
{
    return 0;
}
