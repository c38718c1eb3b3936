/* D2Q9 lattice Boltzmann flow in a periodic box: each cell pulls from its neighbours, then relaxes to equilibrium. */
#include "bench.h"

#define Q 9

typedef struct {
    float f[Q];
} Cell;

static const int cx[Q] = {0, 1, 0, -1, 0, 1, -1, -1, 1};
static const int cy[Q] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
static const float weight[Q] = {4.f / 9, 1.f / 9, 1.f / 9, 1.f / 9, 1.f / 9, 1.f / 36, 1.f / 36, 1.f / 36, 1.f / 36};

void stream_and_collide(int nx, int ny, float omega, const Cell *restrict src, Cell *restrict dst) {
    for (int y = 0; y < ny; y++) // expect: thread
        for (int x = 0; x < nx; x++) { // expect: vector-inner
            float f[Q], rho = 0.0f, ux = 0.0f, uy = 0.0f;
            for (int q = 0; q < Q; q++) {
                int xs = (x - cx[q] + nx) % nx, ys = (y - cy[q] + ny) % ny;
                f[q] = src[ys * nx + xs].f[q];
                rho += f[q];
                ux += cx[q] * f[q];
                uy += cy[q] * f[q];
            }
            ux /= rho;
            uy /= rho;
            for (int q = 0; q < Q; q++) {
                float cu = 3.0f * (cx[q] * ux + cy[q] * uy);
                float feq = weight[q] * rho * (1.0f + cu + 0.5f * cu * cu - 1.5f * (ux * ux + uy * uy));
                dst[y * nx + x].f[q] = f[q] + omega * (feq - f[q]);
            }
        }
}

int main(int argc, char **argv) {
    bench_init(argc, argv);
    int nx = bench_size(400, 101, 20), ny = bench_size(300, 67, 8), steps = bench_size(100, 5, 2);
    Cell *now = bench_alloc(nx * ny * sizeof *now), *next = bench_alloc(nx * ny * sizeof *next);
    for (int i = 0; i < nx * ny; i++)
        for (int q = 0; q < Q; q++)
            now[i].f[q] = weight[q] * (float)(1.0 + 0.1 * bench_random());
    while (bench_repeat(1))
        for (int t = 0; t < steps; t++) {
            stream_and_collide(nx, ny, 1.2f, now, next);
            Cell *old = now;
            now = next;
            next = old;
        }
    bench_digest(now, nx * ny * sizeof *now);
    return bench_report();
}
