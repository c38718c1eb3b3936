/* Loops that are left early. Their bounds may lie beyond the end of their arrays. */
#include "check.h"

int find(int n, const unsigned char *text, unsigned char wanted) {
    int i;
    for (i = 0; i < n; i++) // expect: vector-inner
        if (text[i] == wanted)
            break;
    return i;
}

int scale_until(int n, const float *x, const float *limit, float *y, int divisor) {
    int done = 0;
    for (int i = 0; i < n; i++) { // expect: vector-inner
        if (x[i] > 2000 && limit[i] > 0)
            break;
        y[i] += (int)x[i] / (divisor - (int)x[i]);
        done += x[i] > 0;
    }
    return done;
}

int find_last(int n, const long *x, long least) {
    int found = -1;
    for (int i = n - 1; i >= 0; i--) // expect: vector-inner
        if (x[i] > least) {
            found = i;
            break;
        }
    return found;
}

int main(void) {
    static const int sizes[] = {1, 2, 15, 16, 17, 63, 64, 65, 200, 4097, 9000};
    for (int k = 0; k < 11; k++) {
        int n = hidden(sizes[k]);
        unsigned char *text = FENCED(unsigned char, n, 100);
        float *x = FENCED(float, n, 1), *limit = FENCED(float, n, 1), *y = FENCED(float, n, 3.0);
        text[n - 1] = 77, x[n - 1] = 3000, limit[n - 1] = 1;
        printf("%d %d\n", find(n + 500, text, 77), find(n, text, 78));
        printf("%d\n", scale_until(n + 9, x, limit, y, 3000));
        printf("%d\n", scale_until(n - 1, x, limit, x, 3000));
        printf("%d\n", find_last(n, FENCED(long, n, 1), 990 + k));
        show("x", x, n * sizeof *x);
        show("y", y, n * sizeof *y);
    }
    return 0;
}
