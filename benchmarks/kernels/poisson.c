/* Jacobi iteration for Poisson's equation. Every 20th sweep sums the squared change to test for convergence. */
#include "bench.h"

typedef struct {
    int nx, ny, ld;
    double h;
    double *u, *unew, *f;
} Grid;

double relax(Grid *g, int max_sweeps, double tolerance) {
    int i, j, sweep = 0;
    double change, total = tolerance + 1.0, *swap;

    while (sweep < max_sweeps && total > tolerance) {
#pragma omp parallel for private(j)
        for (i = 1; i < g->ny - 1; i++) // expect: thread
            for (j = 1; j < g->nx - 1; j++) // expect: vector-inner
                g->unew[i * g->ld + j] = 0.25 * (g->u[(i - 1) * g->ld + j] + g->u[(i + 1) * g->ld + j] +
                                                 g->u[i * g->ld + j - 1] + g->u[i * g->ld + j + 1] +
                                                 g->h * g->h * g->f[i * g->ld + j]);
        if (++sweep % 20 == 0 || sweep == max_sweeps) {
            total = 0.0;
            for (i = 1; i < g->ny - 1; i++)
                for (j = 1; j < g->nx - 1; j++) {
                    change = g->unew[i * g->ld + j] - g->u[i * g->ld + j];
                    total += change * change;
                }
        }
        swap = g->u;
        g->u = g->unew;
        g->unew = swap;
    }
    return total;
}

int main(int argc, char **argv) {
    bench_init(argc, argv);
    Grid g = {.nx = bench_size(600, 157, 42), .ny = bench_size(500, 131, 34), .h = 0.01};
    g.ld = g.nx + 2;
    int cells = g.ny * g.ld, sweeps = bench_size(1500, 23, 4);
    g.u = bench_doubles(cells);
    g.f = bench_doubles(cells);
    g.unew = memcpy(bench_alloc(cells * sizeof *g.u), g.u, cells * sizeof *g.u);
    double total = 0.0;
    while (bench_repeat(1))
        total += relax(&g, sweeps, -1.0);
    bench_digest(&total, sizeof total);
    bench_digest(g.u, cells * sizeof *g.u);
    return bench_report();
}
