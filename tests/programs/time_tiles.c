/* A stencil takes many time steps on one tile, boundary statements included. */
#include "check.h"

void diffuse(int steps, int n, int m, double (*u)[m], double (*v)[m]) {
    for (int t = 0; t < steps; t++) { // expect: sequential "in tiles"
        for (int i = 1; i < n - 1; i++) // expect: thread
            for (int j = 1; j < m - 1; j++) // expect: vector-inner
                v[i][j] = 0.25 * (u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1]);
        for (int j = 1; j < m - 1; j++)
            v[0][j] = v[1][j];
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < m - 1; j++)
                u[i][j] += 0.1 * (v[i - 1][j] - v[i][j + 1]);
    }
}

int main(void) {
    for (int n = hidden(1); n < 200; n = 2 * n + 1) {
        int m = 9 * n - 7;
        double *u = RANDOM(double, n * m, 7.0), *v = RANDOM(double, n * m, 7.0);
        diffuse(n / 3 + 2, n, m, (void *)u, (void *)v);
        show("u", u, sizeof(double) * n * m);
        show("v", v, sizeof(double) * n * m);
    }
    return 0;
}
