/* Subscripts from data, without restrict: bounded by their form or by a scan, and then called with overlap. */
#include "check.h"
#include <math.h>

struct csr {
    size_t rows, *start;
    unsigned *column;
    double *value;
};

void gather(int n, const int *index, const double *in, double *out) {
    for (int i = 0; i < n; i++) // expect: thread, vector-inner
        out[i] = in[index[i]] / (3 + in[index[i] + 1] * in[index[i] + 1]);
}

void sparse(const struct csr *a, const double *x, double *y) {
    for (size_t i = 0; i < a->rows; i++) { // expect: thread
        double sum = 0;
        for (size_t k = a->start[i]; k < a->start[i + 1]; k++)
            sum += a->value[k] * x[a->column[k]];
        y[i] = sum;
    }
}

void ring(int n, int shift, const double *in, double *out) {
    for (int i = 0; i < n; i++) // expect: thread, vector-inner
        out[i] = in[(i + shift) % n] / (3 + in[i] * in[i]);
}

void bisect(int n, int size, const double *table, double *out) {
    for (int i = 0; i < n; i++) { // expect: thread, vector-outer
        int low = 0, high = size - 1;
        while (high - low > 1) {
            int middle = (low + high) / 2;
            if (table[middle] > out[i])
                high = middle;
            else
                low = middle;
        }
        out[i] = table[low] - table[high];
    }
}

void strided(int rows, int columns, int down, int across, double *a) {
    for (int i = 0; i < rows; i++) // expect: thread
        for (int j = 0; j < columns; j++)
            a[i * down + j * across] = i + 1 / (3 + a[i * down + j * across] * a[i * down + j * across]);
}

/* The work runs side by side, and the scatter in order. */
void deposit(int n, const int *cell, const double *charge, double *density) {
    for (int p = 0; p < n; p++) { // expect: thread, vector-inner
        double share = sqrt(1 + charge[p] * charge[p]) / (2 + sqrt(fabs(charge[p])));
        density[cell[p]] += share;
        if (p % 3)
            density[cell[p] + 1] -= 1 / share;
    }
}

int main(void) {
    for (int n = hidden(1); n < 500; n = 3 * n + 1) {
        double *x = RANDOM(double, 2 * n + 2, 7.0), *y = RANDOM(double, n * n + 2, 3.0);
        int *index = malloc(sizeof(int) * n);
        struct csr a = {n, calloc(n + 1, sizeof(size_t)), malloc(sizeof(int) * 4 * n), RANDOM(double, 4 * n, 999.0)};
        for (int i = 0; i < n; i++) {
            index[i] = next_random() % n;
            a.start[i + 1] = a.start[i] + next_random() % 5;
        }
        for (int k = 0; k < 4 * n; k++)
            a.column[k] = next_random() % n;

        /* Apart, just apart, and overlapping. */
        double *outputs[] = {y, x + n + 1, x + n / 2, x};
        for (int k = 0; k < 4; k++) {
            gather(n, index, x, outputs[k]);
            sparse(&a, x, outputs[k]);
            ring(n, n / 3, x, outputs[k]);
            bisect(n, n, x, outputs[k]);
            deposit(n, index, x, outputs[k]);
            show("x", x, sizeof *x * (2 * n + 2));
        }
        sparse(&a, x, a.value);
        show("value", a.value, sizeof *x * 4 * n);

        strided(n, n, n, 1, y);
        strided(n, n, 1, n, y);
        strided(n, n / 2, 2, 2, y);
        strided(n, n, 0, 1, y);
        show("y", y, sizeof *y * n * n);
    }
    return 0;
}
