/* Triangular nests, whose outer loop carries a dependence, run in blocks. */
#include "check.h"

void substitute(int n, int m, const double (*lower)[n], double (*x)[m]) {
    for (int i = 0; i < n; i++) // expect: thread, ilp "in tiles"
        for (int j = 0; j < m; j++) { // expect: thread, vector-outer
            double rest = x[i][j];
            for (int k = 0; k < i; k++)
                rest -= lower[i][k] * x[k][j];
            x[i][j] = rest / 3;
        }
}

void eliminate(int n, double (*a)[n]) {
    for (int k = 0; k < n; k++) // expect: sequential "in tiles"
        for (int i = k + 1; i < n; i++) { // expect: thread, vector-outer, ilp
            a[i][k] /= a[k][k];
            for (int j = k + 1; j < n; j++) // expect: thread, vector-inner
                a[i][j] -= a[i][k] * a[k][j];
        }
}

int main(void) {
    for (int n = hidden(0); n < 200; n += 1 + n / 2 + n % 5) {
        double *x = RANDOM(double, n * 37, 7.0), *a = RANDOM(double, n * n, 7.0);
        substitute(n, 37, RANDOM(double, n * n, 7e3), (void *)x);
        show("substitute", x, sizeof(double) * n * 37);
        for (int i = 0; i < n; i++)
            a[i * n + i] += 1e4;
        eliminate(n, (void *)a);
        show("eliminate", a, sizeof(double) * n * n);
    }
    return 0;
}
