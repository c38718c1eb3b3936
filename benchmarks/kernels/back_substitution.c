/* Solves UX = B for an upper triangular U and many right-hand sides, one column of B at a time. */
#include "bench.h"

void back_substitute(int n, int sides, double u[restrict n][n], double b[restrict n][sides],
                     double x[restrict n][sides]) {
    for (int s = 0; s < sides; s++) // expect: thread, vector-outer
        for (int row = n - 1; row >= 0; row--) {
            double rest = b[row][s];
            for (int col = row + 1; col < n; col++)
                rest -= u[row][col] * x[col][s];
            x[row][s] = rest / u[row][row];
        }
}

int main(int argc, char **argv) {
    bench_init(argc, argv);
    int n = bench_size(1100, 123, 28), sides = bench_size(900, 109, 12);
    double(*u)[n] = (void *)bench_doubles(n * n);
    void *b = bench_doubles(n * sides), *x = bench_alloc(sizeof(double[n][sides]));
    for (int i = 0; i < n; i++)
        u[i][i] += n;
    while (bench_repeat(1))
        back_substitute(n, sides, u, b, x);
    bench_digest(x, sizeof(double[n][sides]));
    return bench_report();
}
