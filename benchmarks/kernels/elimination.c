/* Gaussian elimination with partial pivoting, on a matrix of separately allocated rows. */
#include "bench.h"
#include <math.h>

int eliminate(double **a, double *b, int n) {
    int i, j, k, pivot;
    double big, factor, held, *row;

    for (k = 0; k < n - 1; k++) {
        big = 0.0;
        pivot = k;
        for (i = k; i < n; i++)
            if (fabs(a[i][k]) > big) {
                big = fabs(a[i][k]);
                pivot = i;
            }
        if (big == 0.0)
            return -1;
        row = a[k], a[k] = a[pivot], a[pivot] = row;
        held = b[k], b[k] = b[pivot], b[pivot] = held;
        for (i = k + 1; i < n; i++) { // expect: thread
            factor = a[i][k] / a[k][k];
            for (j = k + 1; j < n; j++) // expect: vector-inner
                a[i][j] -= factor * a[k][j];
            a[i][k] = factor;
            b[i] -= factor * b[k];
        }
    }
    return 0;
}

int main(int argc, char **argv) {
    bench_init(argc, argv);
    int n = bench_size(1400, 131, 28), status = 0;
    double *matrix = bench_doubles(n * n), *rhs = bench_doubles(n), *b = bench_alloc(n * sizeof *b);
    double **a = bench_alloc(n * sizeof *a);
    for (int i = 0; i < n; i++)
        a[i] = bench_alloc(n * sizeof **a);
    while (bench_repeat(1)) {
        for (int i = 0; i < n; i++)
            memcpy(a[i], matrix + i * n, n * sizeof **a);
        memcpy(b, rhs, n * sizeof *b);
        status |= eliminate(a, b, n);
    }
    for (int i = 0; i < n; i++)
        bench_digest(a[i], n * sizeof **a);
    bench_digest(b, n * sizeof *b);
    return status ? 1 : bench_report();
}
