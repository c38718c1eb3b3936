/* Independent iterations, with and without a branch, at lengths around every vector width. */
#include "check.h"

void axpy(int n, double factor, const double *restrict x, double *restrict y) {
    for (int i = 0; i < n; i++) // expect: thread, vector-inner
        y[i] += factor * x[i];
}

void clip(int n, float limit, float *restrict x) {
    for (int i = 0; i < n; i++) // expect: thread, vector-inner
        if (x[i] > limit)
            x[i] = limit;
}

int main(void) {
    for (int n = hidden(0); n < 5000; n += n < 70 ? 1 : 1201) {
        double *x = RANDOM(double, n, 7.0), *y = RANDOM(double, n, 3.0);
        float *z = RANDOM(float, n, 9.0);
        axpy(n, 0.3, x, y);
        clip(n, 11.5f, z);
        show("axpy", y, n * sizeof *y);
        show("clip", z, n * sizeof *z);
    }
    return 0;
}
