/* Scratch arrays and scalars that every iteration reuses get a copy per iteration. */
#include "check.h"

/* The scratch row holds the last iteration's values afterwards. */
void rotate(int n, int m, double x[restrict n][m], const double w[restrict m][m], double *restrict row) {
    for (int i = 0; i < n; i++) { // expect: thread
        for (int j = 0; j < m; j++) { // expect: vector-outer
            row[j] = 0;
            for (int k = 0; k < m; k++)
                row[j] += x[i][k] * w[k][j];
        }
        for (int j = 0; j < m; j++)
            x[i][j] = row[j];
    }
}

/* The first cell comes from the iteration before, so the row is not private. */
void chained(int n, int m, double x[restrict n][m], double *restrict row) {
    for (int i = 0; i < n; i++) { // expect: sequential
        for (int j = 1; j < m; j++)
            row[j] = x[i][j] + row[0];
        for (int j = 0; j < m; j++)
            x[i][j] = row[m - 1 - j];
        row[0] = x[i][0];
    }
}

/* One ordered sum does not cost the work that feeds it. */
double energy(int n, const double *restrict x, double *restrict y) {
    double total = 0;
    for (int i = 0; i < n; i++) { // expect: thread, vector-inner
        y[i] = 1 / (1 + x[i] * x[i]) + x[i] / (2 + x[i] * x[i]);
        total += y[i];
    }
    return total;
}

double positive_rows(int n, int m, const double a[restrict n][m], const double *restrict x) {
    double total = 0;
    for (int i = 0; i < n; i++) { // expect: thread, vector-outer
        double sum = 0;
        for (int j = 0; j < m; j++)
            sum += a[i][j] * x[j];
        if (sum > 0)
            total += sum;
    }
    return total;
}

int main(void) {
    for (int n = hidden(0); n < 400; n = 3 * n + 1) {
        int m = n % 50 + 1;
        double *x = RANDOM(double, n * m, 7.0), *row = RANDOM(double, m, 3.0);
        rotate(n, m, (void *)x, RANDOM(double, m * m, 999.0), row);
        show("rotate", x, sizeof *x * n * m);
        show("row", row, sizeof *row * m);
        chained(n, m, (void *)x, row);
        show("chained", x, sizeof *x * n * m);
        double *y = RANDOM(double, n * 100, 1.0);
        printf("%a\n", energy(n * 100, RANDOM(double, n * 100, 7.0), y));
        show("energy", y, sizeof *y * n * 100);
        printf("%a\n", positive_rows(n, m, (void *)x, row));
    }
    return 0;
}
