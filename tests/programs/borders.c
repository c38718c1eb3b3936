/* Clamped and periodic indexes, and tests for the edge, matter only in the borders of a loop. */
#include "check.h"

static int clamp(int value, int high) { return value < 0 ? 0 : value > high ? high : value; }

void smooth(int n, int radius, const float *x, float *y) {
    for (int i = 0; i < n; i++) { // expect: thread, vector-outer "interior and borders"
        float sum = 0;
        for (int k = -radius; k <= radius; k++)
            sum += x[clamp(i + k, n - 1)];
        y[i] = sum;
    }
}

void ring(size_t n, const double *restrict x, double *restrict y) {
    for (size_t i = 0; i < n; i++) // expect: thread, vector-inner "interior and borders"
        y[i] = x[(i + n - 2) % n] - x[(i + 1) % n];
}

void neighbours(int h, int w, const float *a, float *b) {
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++) { // expect: vector-inner "interior and borders"
            int left = x == 0 ? w - 1 : x - 1, right = x + 2;
            if (right >= w)
                right = 2 * w - 1 - right;
            b[y * w + x] = a[y * w + left] - a[y * w + right];
        }
}

int main(void) {
    for (int n = hidden(2); n < 3000; n += 1 + n / 3) {
        float *y = RANDOM(float, 5 * n, 7.0);
        smooth(n, n % 4, RANDOM(float, n, 7.0), y);
        show("smooth", y, sizeof(float) * n);
        neighbours(5, n, RANDOM(float, 5 * n, 7.0), y);
        show("neighbours", y, sizeof(float) * 5 * n);
        double *z = RANDOM(double, n, 7.0);
        ring(n, RANDOM(double, n, 7.0), z);
        show("ring", z, sizeof(double) * n);
    }
    return 0;
}
