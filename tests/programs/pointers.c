/* Pointers that are swapped or handed back, lengths that must agree, and branches that must not run. */
#include "check.h"
#include <assert.h>

struct grid {
    int size[2];
    double *now, *next;
};

double *heat(int n, int steps, double *u, double *v) {
    double *spare, *cell;
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < n - 1; i++) { // expect: thread, vector-inner
            cell = u + i;
            v[i] = (cell[-1] + cell[0] + cell[1]) / 3;
        }
        spare = u, u = v, v = spare;
    }
    return u;
}

void wave(int n, int steps, float *old, float *now, float *next) {
    while (steps--) {
        for (int i = 1; i < n - 1; i++) // expect: thread, vector-inner
            next[i] = now[i] - old[i] + (now[i - 1] + now[i + 1]) / 3;
        float *oldest = old;
        old = now;
        now = next;
        next = oldest;
    }
}

static void swap(double **a, double **b) {
    double *held = *a;
    *a = *b;
    *b = held;
}

void fields(struct grid *g, int steps) {
    for (int t = steps; t > 0; t -= 2) {
        for (int i = 0; i < g->size[0]; i++)
            for (int j = 1; j < g->size[1]; j++) // expect: vector-inner
                g->next[i * g->size[1] + j] = t / (2 + g->now[i * g->size[1] + j - 1]);
        swap(&g->now, &g->next);
    }
}

static void halve(int m, double row[m], int k, double from[][k], int i) {
    for (int j = 0; j < m; j++)
        row[j] = from[i][j] / (2 + j);
}

void lengths(int n, int m, int k, double a[n][m], double b[n][m]) {
    for (int i = 0; i < n; i++) // expect: thread
        halve(m, a[i], k, (void *)b, i);
}

double *advance(int n, const double *in, double *out) {
    for (int i = 0; i < n; i++) // expect: thread, vector-inner
        *out++ = 1 / *in++;
    *out = *in;
    return out;
}

void count(int n, const int *a, int *total) {
    for (int i = 0; i < n; i++) // expect: thread, vector-inner
        *total += a[i] % 7;
}

int checked(int n, int room, int verbose, double *a) {
    for (int i = 0; i < n; i++) { // expect: thread, vector-inner
        assert(i < room);
        if (verbose)
            printf("%d\n", i);
        if (room > 1000)
            return i;
        a[i] = 1 / (a[i] + 0.5);
    }
    return -1;
}

/* The struct is there only if it is used, and the first row of the triangle is empty. */
void optional(int n, const struct grid *bias, const struct grid *g) {
    for (int i = 0; i < n; i++)     // expect: thread
        for (int j = 0; j < i; j++) // expect: vector-inner
            g->now[i * n + j] = 3 / (g->now[i * n + j] + (bias ? bias->now[j] : 0.5));
}

int main(void) {
    for (int n = hidden(0), steps = 0; n < 200; n = 2 * n + 1, steps++) {
        double *a = RANDOM(double, n * n + 2, 7.0), *b = RANDOM(double, n * n + 2, 7.0);
        printf("%d\n", heat(n, steps, a, b) == a);
        printf("%d\n", heat(n, steps + 1, a, a + n / 2) == a);
        float *f = RANDOM(float, 3 * n, 7.0);
        wave(n, steps, f, f + n, f + 2 * n);
        wave(n, steps, f, f + n, f + n);
        show("f", f, 3 * n * sizeof *f);

        struct grid g = {{n, n}, a, b};
        fields(&g, steps);
        printf("%d %d\n", g.now == a, g.next == a);
        optional(n, NULL, &g);
        optional(n, &(struct grid){.now = g.next}, &g);
        optional(n, &g, &g);
        optional(n > 0, NULL, NULL);

        lengths(n, n, n, (void *)a, (void *)b);
        lengths(n, n, n / 2 + !n, (void *)b, (void *)a);
        printf("%d\n", (int)(advance(n, a, b) - b));
        printf("%d\n", (int)(advance(n, a, a + 1) - a));
        int *k = RANDOM(int, n + 1, 1);
        count(n, k, n ? k + n : NULL);
        count(n, k, k + n / 2);
        show("k", k, (n + 1) * sizeof *k);
        printf("%d\n", checked(n, n, 0, a));
        printf("%d\n", checked(n, n, n < 9, a));
        printf("%d\n", checked(n, 2000, 0, a));
        show("a", a, (n * n + 2) * sizeof *a);
        show("b", b, (n * n + 2) * sizeof *b);
    }
    return 0;
}
