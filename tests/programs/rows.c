/* Lanes across rows, with ordered sums and recurrences along each: blocks are transposed in registers. */
#include "check.h"

void products(int n, int m, int pitch, const double *a, const double *x, double *r) {
    for (int i = 0; i < n; i++) { // expect: thread, vector-outer
        double dot = 0;
        for (int j = 0; j < m; j++) // expect: sequential
            dot += a[i * pitch + j] * x[j];
        r[i] = dot;
    }
}

/* `y` may be `x`. */
void smooth(int n, int m, const float x[n][m], float y[n][m]) {
    for (int i = 0; i < n; i++) // expect: thread, vector-outer
        for (int j = 1; j < m; j++) // expect: sequential
            y[i][j] = 0.3f * x[i][j] + 0.2f * x[i][j - 1] + 0.4f * y[i][j - 1];
}

void backwards(int n, int m, const short x[restrict n][m], int y[restrict n][m]) {
    for (int i = 0; i < n; i++) // expect: thread, vector-outer
        for (int j = m - 2; j >= 0; j--) // expect: sequential
            y[i][j] = (x[i][j] + 3 * y[i][j + 1]) >> 2;
}

int main(void) {
    static const int sizes[] = {1, 2, 7, 8, 9, 16, 17, 31, 33, 70};
    for (int k = 0; k < 100; k++) {
        int n = hidden(sizes[k / 10]), m = hidden(sizes[k % 10]);
        double *a = FENCED(double, n * m, 7.0), *v = FENCED(double, m, 3.0), *r = FENCED(double, n, 1);
        float *x = FENCED(float, n * m, 7.0), *y = FENCED(float, n * m, 3.0);
        short *samples = FENCED(short, n * m, 1);
        int *sums = FENCED(int, n * m, 1);
        products(n, m - k % 2, k % 7 ? m : 0, a, v, r);
        smooth(n, m, (void *)x, (void *)y);
        smooth(n, m, (void *)y, (void *)y);
        backwards(n, m, (void *)samples, (void *)sums);
        show("r", r, n * sizeof *r);
        show("y", y, n * m * sizeof *y);
        show("sums", sums, n * m * sizeof *sums);
    }
    return 0;
}
