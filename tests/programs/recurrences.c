/* A carried dependence holds back its own loop and no other. */
#include "check.h"

void running(int n, double *restrict x) {
    for (int i = 1; i < n; i++) // expect: sequential
        x[i] = 0.5 * x[i - 1] + x[i];
}

void columns(int n, int m, double a[restrict n][m]) {
    for (int j = 0; j < m; j++) // expect: thread, vector-outer
        for (int i = 1; i < n; i++) // expect: sequential
            a[i][j] = a[i][j] / 3 + 0.5 * a[i - 1][j];
}

int main(void) {
    for (int n = hidden(1); n < 200; n += 33) {
        int m = 1201 - 6 * n;
        double *a = RANDOM(double, n * m, 7.0);
        running(n * m, a);
        columns(n, m, (void *)a);
        show("a", a, n * m * sizeof *a);
    }
    return 0;
}
