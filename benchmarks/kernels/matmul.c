/* A rectangular matrix product in dot-product form, on flat arrays. */
#include "bench.h"

void matmul(int m, int n, int depth, const double *restrict a, const double *restrict b, double *restrict c) {
    for (int i = 0; i < m; i++) // expect: thread, ilp
        for (int j = 0; j < n; j++) { // expect: thread, vector-outer
            double sum = 0.0;
            for (int k = 0; k < depth; k++)
                sum += a[i * depth + k] * b[k * n + j];
            c[i * n + j] = sum;
        }
}

int main(int argc, char **argv) {
    bench_init(argc, argv);
    int m = bench_size(950, 101, 20), n = bench_size(1010, 115, 22), depth = bench_size(990, 93, 18);
    double *a = bench_doubles(m * depth), *b = bench_doubles(depth * n), *c = bench_alloc(sizeof(double[m][n]));
    while (bench_repeat(1))
        matmul(m, n, depth, a, b, c);
    bench_digest(c, sizeof(double[m][n]));
    return bench_report();
}
