/* The residual b - Ax of a dense system, as an iterative solver computes it at each step. */
#include "bench.h"

void residual(int rows, int cols, int stride, const double *a, const double *x, const double *b, double *r) {
    int i, j;
    double dot;

    for (i = 0; i < rows; i++) { // expect: thread, vector-outer
        dot = 0.0;
        for (j = 0; j < cols; j++)
            dot += a[i * stride + j] * x[j];
        r[i] = b[i] - dot;
    }
}

int main(int argc, char **argv) {
    bench_init(argc, argv);
    int rows = bench_size(1100, 403, 80), cols = bench_size(900, 389, 90), stride = cols + 4;
    double *a = bench_doubles(rows * stride), *x = bench_doubles(cols), *b = bench_doubles(rows);
    double *r = bench_alloc(rows * sizeof *r);
    while (bench_repeat(600))
        residual(rows, cols, stride, a, x, b, r);
    bench_digest(r, rows * sizeof *r);
    return bench_report();
}
