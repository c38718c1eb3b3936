/* Applies the stiffness matrix of linear triangles without storing it: gather, multiply, then scatter and add. */
#include "bench.h"
#include <math.h>

static void stiffness(const double x[3], const double y[3], double conductivity, double ke[3][3]) {
    double b[3] = {y[1] - y[2], y[2] - y[0], y[0] - y[1]};
    double c[3] = {x[2] - x[1], x[0] - x[2], x[1] - x[0]};
    double scale = conductivity / (2.0 * fabs(b[0] * c[1] - b[1] * c[0]));
    for (int i = 0; i < 3; i++)
        for (int j = 0; j < 3; j++)
            ke[i][j] = scale * (b[i] * b[j] + c[i] * c[j]);
}

void apply(int nodes, int elements, const int *restrict corner, const double *restrict xy,
           const double *restrict conductivity, const double *restrict u, double *restrict r) {
    int e, i, j, node;
    double x[3], y[3], ue[3], ke[3][3];

    memset(r, 0, nodes * sizeof(double));
    for (e = 0; e < elements; e++) { // expect: thread, vector-inner
        for (i = 0; i < 3; i++) {
            node = corner[3 * e + i];
            x[i] = xy[2 * node];
            y[i] = xy[2 * node + 1];
            ue[i] = u[node];
        }
        stiffness(x, y, conductivity[e] * exp(-0.1 * (ue[0] + ue[1] + ue[2])), ke);
        for (i = 0; i < 3; i++)
            for (j = 0; j < 3; j++)
                r[corner[3 * e + i]] += ke[i][j] * ue[j];
    }
}

int main(int argc, char **argv) {
    bench_init(argc, argv);
    int side = bench_size(300, 61, 13), nodes = side * side, elements = 0;
    int *corner = bench_alloc(6 * nodes * sizeof *corner);
    double *xy = bench_alloc(2 * nodes * sizeof *xy);
    for (int n = 0; n < nodes; n++) {
        xy[2 * n] = n % side + 0.3 * bench_random();
        xy[2 * n + 1] = n / side + 0.3 * bench_random();
        if (n % side < side - 1 && n / side < side - 1) {
            const int pair[6] = {n, n + 1, n + side, n + 1, n + side + 1, n + side};
            memcpy(corner + 3 * elements, pair, sizeof pair);
            elements += 2;
        }
    }
    double *conductivity = bench_doubles(elements), *u = bench_doubles(nodes), *r = bench_alloc(nodes * sizeof *r);
    while (bench_repeat(120))
        apply(nodes, elements, corner, xy, conductivity, u, r);
    bench_digest(r, nodes * sizeof *r);
    return bench_report();
}
