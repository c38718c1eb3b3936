/* Gauss-Seidel sweeps with over-relaxation for Laplace's equation, which also find the last sweep's largest change. */
#include "bench.h"
#include <math.h>

double sor(double **u, int rows, int cols, double omega, int sweeps) {
    int i, j, sweep;
    double change, largest = 0.0;

    for (sweep = 0; sweep < sweeps; sweep++) {
        largest = 0.0;
        for (i = 1; i < rows - 1; i++) // expect: thread, cross-lane
            for (j = 1; j < cols - 1; j++) {
                change = omega * (0.25 * (u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1]) - u[i][j]);
                u[i][j] += change;
                if (fabs(change) > largest)
                    largest = fabs(change);
            }
    }
    return largest;
}

int main(int argc, char **argv) {
    bench_init(argc, argv);
    int rows = bench_size(900, 131, 22), cols = bench_size(1000, 149, 26), sweeps = bench_size(50, 7, 2);
    double **u = bench_alloc(rows * sizeof *u), largest = 0.0;
    for (int i = 0; i < rows; i++)
        u[i] = bench_doubles(cols);
    while (bench_repeat(1))
        largest = sor(u, rows, cols, 1.7, sweeps);
    for (int i = 0; i < rows; i++)
        bench_digest(u[i], cols * sizeof **u);
    bench_digest(&largest, sizeof largest);
    return bench_report();
}
