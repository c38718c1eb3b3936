/* Loops that are interchanged, split or distributed, and the scalars that they leave behind. */
#include "check.h"

void columns(int n, int m, float (*a)[m]) {
    for (int j = 0; j < m; j++) // expect: thread, vector-outer
        for (int i = 1; i < n; i++) // expect: sequential
            a[i][j] += 0.5f * a[i - 1][j];
}

void add_pivot(int n, int k, double *a) {
    for (int i = 0; i < n; i++) // expect: thread, vector-inner
        a[i] += a[k];
}

void reorder(int n, float *a, float *b) {
    for (int i = 1; i < n - 1; i++) { // expect: thread, vector-inner
        a[i] = b[i - 1] * 0.5f;
        b[i] = b[i + 1] + 1;
    }
}

void echo(int n, int delay, float *a) {
    for (int i = 0; i < n; i++) // expect: vector-inner
        a[i] += 0.5f * a[i - delay];
}

void shortest_paths(int n, float *d) {
    for (int k = 0; k < n; k++)
        for (int i = 0; i < n; i++) // expect: thread
            for (int j = 0; j < n; j++) // expect: vector-inner
                if (d[i * n + k] + d[k * n + j] < d[i * n + j])
                    d[i * n + j] = d[i * n + k] + d[k * n + j];
}

double leftovers(int n, const double *x, double *y) {
    int i, place = 3;
    double last = -1;
    for (i = n - 1; i >= 0; i--) { // expect: thread, vector-inner
        last = x[i] * x[i];
        y[place++] = last;
    }
    return last + i + place;
}

int main(void) {
    for (int n = hidden(0); n < 5000; n = 3 * n + 1) {
        float *a = RANDOM(float, n * 21, 7.0), *b = RANDOM(float, n, 7.0);
        double *x = RANDOM(double, n + 3, 7.0), *y = RANDOM(double, n + 3, 7.0);
        columns(21, n, (void *)a);
        reorder(n, a, b);
        for (int delay = -2; delay < 70 && n > 0; delay += delay == 2 ? 60 : 1)
            echo(n * 18, delay < n ? delay : 0, a + n);
        shortest_paths(n % 50 / 2, a);
        add_pivot(n, n / 3, x);
        printf("%a\n", leftovers(n, x, y));
        show("a", a, sizeof(float) * n * 21);
        show("b", b, sizeof(float) * n);
        show("y", y, sizeof(double) * (n + 3));
    }
    return 0;
}
