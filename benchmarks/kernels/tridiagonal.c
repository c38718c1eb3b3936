/* The Thomas algorithm down every column of a grid, as in the implicit vertical step of an ocean model. */
#include "bench.h"

void solve_columns(int levels, int columns, double below[levels][columns], double diagonal[levels][columns],
                   double above[levels][columns], double rhs[levels][columns], double ratio[restrict levels][columns],
                   double x[restrict levels][columns]) {
    for (int c = 0; c < columns; c++) { // expect: thread, vector-outer
        ratio[0][c] = above[0][c] / diagonal[0][c];
        x[0][c] = rhs[0][c] / diagonal[0][c];
        for (int k = 1; k < levels; k++) {
            double pivot = 1.0 / (diagonal[k][c] - below[k][c] * ratio[k - 1][c]);
            ratio[k][c] = above[k][c] * pivot;
            x[k][c] = (rhs[k][c] - below[k][c] * x[k - 1][c]) * pivot;
        }
        for (int k = levels - 2; k >= 0; k--)
            x[k][c] -= ratio[k][c] * x[k + 1][c];
    }
}

int main(int argc, char **argv) {
    bench_init(argc, argv);
    int levels = bench_size(70, 43, 20), columns = bench_size(3000, 1003, 36), cells = levels * columns;
    void *below = bench_doubles(cells), *above = bench_doubles(cells), *rhs = bench_doubles(cells);
    void *ratio = bench_alloc(cells * sizeof(double)), *x = bench_alloc(cells * sizeof(double));
    double *diagonal = bench_doubles(cells);
    for (int i = 0; i < cells; i++)
        diagonal[i] += 2.0;
    while (bench_repeat(250))
        solve_columns(levels, columns, below, (void *)diagonal, above, rhs, ratio, x);
    bench_digest(x, cells * sizeof(double));
    return bench_report();
}
