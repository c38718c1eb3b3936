/* Ways out of a loop, checks of data, and scratch from the heap. */
#include "check.h"
#include <math.h>
#include <setjmp.h>

static jmp_buf failure;

static __attribute__((noreturn, noinline)) void fail(int place) {
    printf("failed at %d\n", place);
    longjmp(failure, 1);
}

long find(int n, const float *a, float wanted) {
    for (int i = 0; i < n; i++) // expect: vector-inner
        if (a[i] == wanted)
            return 2 * i;
    return -1;
}

int convert(int n, const float *restrict a, float *restrict b) {
    int i, last = -1;
    for (i = 0; i < n; i++) { // expect: vector-inner
        if (a[i] > 140)
            goto large;
        b[i] = 1 / a[i];
    }
    return last;
large:
    return i;
}

/* The check keeps the loop from rows that are not there. */
void pick(int n, int m, const int *row, const double *a, double *b) {
    for (int i = 0; i < n; i++) { // expect: thread
        if (row[i] < 0 || row[i] >= n)
            fail(i);
        for (int j = 0; j < m; j++)
            b[i * m + j] = sqrt(fabs(a[row[i] * m + j]));
    }
}

static void smooth(double *row, int length) {
    double *copy = malloc(length * sizeof *copy), *edge = calloc(length + 1, sizeof(double));
    if (!copy || !edge)
        abort();
    for (int j = 0; j < length; j++)
        copy[j] = edge[j] + 1 / row[j];
    for (int j = 1; j < length; j++)
        row[j] = copy[j] / (2 + copy[j - 1] * copy[j - 1]);
    free(copy);
    free(edge);
}

void smooth_all(int n, int m, double *a) {
    for (int i = 0; i < n; i++) // expect: thread
        smooth(a + i * m, m);
}

static void try_pick(int n, const int *row, const double *a, double *b) {
    if (!setjmp(failure))
        pick(n, n, row, a, b);
}

int main(void) {
    for (int n = hidden(1); n < 400; n = 3 * n + 1) {
        float *x = RANDOM(float, n, 7.0), *y = RANDOM(float, n, 7.0);
        printf("%ld %ld\n", find(n, x, x[n - 1 - n / 3]), find(n, x, 0.3f));
        printf("%d\n", convert(n, x, y));
        show("y", y, n * sizeof *y);

        double *a = RANDOM(double, n * n, 7.0), *b = RANDOM(double, n * n, 7.0);
        int *row = malloc(n * sizeof *row);
        for (int i = 0; i < n; i++)
            row[i] = next_random() % n;
        try_pick(n, row, a, b);
        row[n / 2] = -1000000;
        try_pick(n, row, b, a);
        smooth_all(n, n, a);
        show("a", a, n * n * sizeof *a);
    }
    return 0;
}
