/* Bounds, steps and offsets that are known only at run time, each also with values for which the guard fails. */
#include "check.h"
#include <math.h>

/* As Fortran has it. */
void from_one(int m, int ld, double *q) {
    q -= 1 + ld;
    for (int j = 1; j <= m; j++)     // expect: thread
        for (int i = 1; i <= m; i++) // expect: vector-inner
            q[i + j * ld] = j / (2 + q[i + j * ld] * q[i + j * ld]);
}

void columns(int m, int j, int k, int ld, double *a) {
    for (int i = 0; i < m; i++) // expect: vector-inner
        a[i + k * ld] -= 1 / (2 + a[i + j * ld] * a[i + j * ld]);
}

void levels(int n, int now, int next, double u[2][n][n]) {
    for (int i = 1; i < n; i++)     // expect: thread
        for (int j = 1; j < n; j++) // expect: vector-inner
            u[next][i][j] = (u[now][i - 1][j] + u[now][i][j - 1]) / 3;
}

void lagged(int n, int lag, const double *a, double *b) {
    for (int i = 0; i + lag < n; i++) // expect: thread, vector-inner
        b[i] = 1 / (2 + a[i + lag] * a[i + lag]);
}

void groups(int n, int size, double *a) {
    for (int g = 0; g < n / size; g++) // expect: thread
        for (int i = 0; i < size; i++) // expect: vector-inner
            a[g * size + i] /= 2 + g;
}

int stepped(int from, int n, int step, double *a) {
    int i;
    for (i = from; i <= n; i += step) // expect: thread, vector-inner
        a[i] = sqrt(2 + a[i] * a[i]);
    return i;
}

void walk(int n, int m, double *a) {
    for (double *row = a; row < a + n * m; row += m) // expect: thread
        for (double *p = row; p != row + m; p++)     // expect: vector-inner
            *p = 1 / (2 + *p * *p);
}

int both(int n, int m, double *a) {
    int i;
    for (i = 0; i < n && i <= m; i++) // expect: thread, vector-inner
        a[i] /= 3;
    return i;
}

int main(void) {
    for (int n = hidden(1); n < 200; n = 3 * n + 1) {
        double *a = RANDOM(double, 3 * n * n, 7.0);
        for (int d = -1; d < 2; d++) {
            from_one(n, n + d, a + 1);
            columns(n, d + 1, 1, n, a);
            columns(n, d + 1, 1, n / 2, a);
            levels(n, 0, d != 0, (void *)a);
            lagged(n, d + 1, a, a + n);
            groups(n * n, d ? d * n : 3, a);
            printf("%d\n", stepped(d + 1, n * n, d + 2, a));
            printf("%d\n", stepped(n, 0, d, a));
            walk(n, n + d, a);
            printf("%d\n", both(n, n + 2 * d, a));
            show("a", a, 3 * n * n * sizeof *a);
        }
    }
    return 0;
}
