/* Carries a tracer through a periodic 2-D grid by upwind finite volumes with a minmod limiter. */
#include "bench.h"
#include <math.h>

#define GHOST 2
#define FOR_CELLS(m, j, i, extra)                           \
    for (int j = GHOST; j < (m)->ny + GHOST + (extra); j++) \
        for (int i = GHOST; i < (m)->nx + GHOST + (extra); i++)

struct mesh {
    int nx, ny;
    double **q, **flux_x, **flux_y;
};

static double minmod(double a, double b) {
    if (a * b <= 0.0)
        return 0.0;
    if (fabs(a) < fabs(b))
        return a;
    return b;
}

static double face_flux(double courant, double far, double left, double right) {
    return courant * (left + 0.5 * (1.0 - courant) * minmod(left - far, right - left));
}

static void fill_ghosts(struct mesh *m) {
    size_t row_bytes = (m->nx + 2 * GHOST) * sizeof(double);
    for (int j = GHOST; j < m->ny + GHOST; j++)
        for (int g = 0; g < GHOST; g++) {
            m->q[j][g] = m->q[j][m->nx + g];
            m->q[j][m->nx + GHOST + g] = m->q[j][GHOST + g];
        }
    for (int g = 0; g < GHOST; g++) {
        memcpy(m->q[g], m->q[m->ny + g], row_bytes);
        memcpy(m->q[m->ny + GHOST + g], m->q[GHOST + g], row_bytes);
    }
}

void advect(struct mesh *m, double cx, double cy, int steps) {
    double **q = m->q;
    while (steps-- > 0) {
        fill_ghosts(m);
        FOR_CELLS(m, j, i, 1) { // expect: thread
            m->flux_x[j][i] = face_flux(cx, q[j][i - 2], q[j][i - 1], q[j][i]);
            m->flux_y[j][i] = face_flux(cy, q[j - 2][i], q[j - 1][i], q[j][i]);
        }
        FOR_CELLS(m, j, i, 0) {
            q[j][i] -= m->flux_x[j][i + 1] - m->flux_x[j][i] + m->flux_y[j + 1][i] - m->flux_y[j][i];
        }
    }
}

static double **field(int rows, int cols) {
    double **f = bench_alloc(rows * sizeof *f);
    f[0] = bench_doubles(rows * cols);
    for (int j = 1; j < rows; j++)
        f[j] = f[j - 1] + cols;
    return f;
}

int main(int argc, char **argv) {
    bench_init(argc, argv);
    int nx = bench_size(500, 139, 30), ny = bench_size(400, 103, 20), steps = bench_size(200, 7, 2);
    int rows = ny + 2 * GHOST, cols = nx + 2 * GHOST;
    struct mesh m = {.nx = nx, .ny = ny};
    m.q = field(rows, cols);
    m.flux_x = field(rows, cols);
    m.flux_y = field(rows, cols);
    while (bench_repeat(1))
        advect(&m, 0.3, 0.2, steps);
    bench_digest(m.q[0], rows * cols * sizeof **m.q);
    return bench_report();
}
