/* Where both loops carry a dependence, each row runs a little behind the one above. */
#include "check.h"

void relax(int n, int m, double (*u)[m]) {
    for (int i = 1; i < n - 1; i++) // expect: thread, cross-lane
        for (int j = 1; j < m - 1; j++) // expect: sequential
            u[i][j] = (u[i - 1][j + 1] + u[i][j - 1] + u[i + 1][j] + u[i][j + 1]) / 4.5;
}

/* Integer maxima commute, so a finished cell can be folded into all later ones at once. */
void best_splits(int n, const int (*gain)[n], int *best) {
    for (int j = 1; j < n; j++) { // expect: thread, vector-outer
        best[j] = best[j] > best[j - 1] ? best[j] : best[j - 1];
        for (int k = 0; k < j; k++) // expect: sequential
            best[j] = best[j] > best[k] + gain[k][j] ? best[j] : best[k] + gain[k][j];
    }
}

int main(void) {
    for (int n = hidden(1); n < 200; n = 2 * n + 1) {
        int m = 5 * n - 3;
        double *u = RANDOM(double, n * m, 7.0);
        relax(n, m, (void *)u);
        show("relax", u, sizeof(double) * n * m);
        int *best = RANDOM(int, n, 1);
        best_splits(n, RANDOM(int, n * n, 1), best);
        show("best", best, sizeof(int) * n);
    }
    return 0;
}
