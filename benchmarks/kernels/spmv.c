/* A compressed sparse row matrix times a vector, fused with the dot product that conjugate gradients needs next. */
#include "bench.h"

typedef struct {
    int rows;
    int *row_start, *column;
    double *value;
} Csr;

double multiply(const Csr *a, const double *x, double *y) {
    int i, k;
    double sum, total = 0.0;

#pragma omp parallel for private(k, sum) reduction(+ : total)
    for (i = 0; i < a->rows; i++) { // expect: thread
        sum = 0.0;
        for (k = a->row_start[i]; k < a->row_start[i + 1]; k++)
            sum += a->value[k] * x[a->column[k]];
        y[i] = sum;
        total += x[i] * sum;
    }
    return total;
}

int main(int argc, char **argv) {
    bench_init(argc, argv);
    int rows = bench_size(50000, 5003, 300), longest = 30, entries = 0;
    Csr a = {.rows = rows, .row_start = bench_alloc((rows + 1) * sizeof(int))};
    a.column = bench_alloc(rows * longest * sizeof *a.column);
    for (int i = 0; i < rows; i++) {
        int length = (int)((longest + 1) * bench_random()), column = i;
        while (length--) {
            a.column[entries++] = column;
            column = (column + 1 + (int)(100 * bench_random())) % rows;
        }
        a.row_start[i + 1] = entries;
    }
    a.value = bench_doubles(entries);
    double *x = bench_doubles(rows), *y = bench_alloc(rows * sizeof *y), total = 0.0;
    while (bench_repeat(300))
        total += multiply(&a, x, y);
    bench_digest(y, rows * sizeof *y);
    bench_digest(&total, sizeof total);
    return bench_report();
}
