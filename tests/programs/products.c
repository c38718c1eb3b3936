/* Register tiles, packed operands and sums held in registers. Each sum keeps its order. */
#include "check.h"

void multiply(int n, int m, int p, const double *a, const double *b, double *c) {
    for (int i = 0; i < n; i++) // expect: thread, ilp
        for (int j = 0; j < m; j++) { // expect: thread, vector-outer "packed copy of b"
            double sum = 0;
            for (int k = 0; k < p; k++) // expect: sequential "in panels"
                sum += a[i * p + k] * b[j * p + k];
            c[i * m + j] = sum;
        }
}

void gram(int n, int m, const double *x, const double *y, double *g) {
    for (int s = 0; s < n; s++)
        for (int i = 0; i < m; i++) // expect: ilp
            for (int j = 0; j < m; j++) // expect: thread, vector-inner "packed copy of y and x"
                g[i * m + j] += x[s * m + i] * y[s * m + j];
}

void shortest(int n, int m, const float (*a)[n], const float (*b)[m], float (*c)[m]) {
    for (int k = 0; k < n; k++) // expect: sequential "further inside"
        for (int i = 0; i < n; i++) // expect: ilp
            for (int j = 0; j < m; j++) // expect: thread, vector-inner
                c[i][j] = a[i][k] + b[k][j] < c[i][j] ? a[i][k] + b[k][j] : c[i][j];
}

int main(void) {
    for (int n = hidden(0); n < 200; n = 2 * n + 1) {
        int m = n + 34, p = 9 * n + 1;
        double *c = RANDOM(double, n * m + m * p, 3.0);
        multiply(n, m, p, RANDOM(double, n * p, 7.0), RANDOM(double, m * p, 7.0), c);
        show("product", c, sizeof(double) * n * m);
        multiply(n, m, p, RANDOM(double, n * p, 7e4), c + 1, c);
        show("overlapping", c, sizeof(double) * n * m);
        double *g = RANDOM(double, m * m, 3.0);
        gram(9 * n, m, RANDOM(double, 9 * n * m, 7.0), RANDOM(double, 9 * n * m, 7.0), g);
        show("gram", g, sizeof(double) * m * m);
        float *d = RANDOM(float, n * m, 3.0);
        shortest(n, m, RANDOM(float, n * n, 7.0), RANDOM(float, n * m, 7.0), (void *)d);
        show("shortest", d, sizeof(float) * n * m);
    }
    return 0;
}
