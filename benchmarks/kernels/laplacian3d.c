/* A fourth-order Laplacian on a 3-D grid with unequal spacings: a 13-point stencil with flat indexes. */
#include "bench.h"

#define AT(z, y, x) (((z) * ny + (y)) * nx + (x))

void laplacian(int nz, int ny, int nx, float wz, float wy, float wx, const float *restrict u, float *restrict out) {
    for (int z = 2; z < nz - 2; z++) // expect: thread
        for (int y = 2; y < ny - 2; y++)
            for (int x = 2; x < nx - 2; x++) { // expect: vector-inner
                float centre = 30.0f * u[AT(z, y, x)];
                float dx = 16.0f * (u[AT(z, y, x - 1)] + u[AT(z, y, x + 1)]) - u[AT(z, y, x - 2)] - u[AT(z, y, x + 2)];
                float dy = 16.0f * (u[AT(z, y - 1, x)] + u[AT(z, y + 1, x)]) - u[AT(z, y - 2, x)] - u[AT(z, y + 2, x)];
                float dz = 16.0f * (u[AT(z - 1, y, x)] + u[AT(z + 1, y, x)]) - u[AT(z - 2, y, x)] - u[AT(z + 2, y, x)];
                out[AT(z, y, x)] = wx * (dx - centre) + wy * (dy - centre) + wz * (dz - centre);
            }
}

int main(int argc, char **argv) {
    bench_init(argc, argv);
    int nz = bench_size(110, 37, 12), ny = bench_size(120, 41, 14), nx = bench_size(180, 75, 36);
    float *u = bench_floats(nz * ny * nx), *out = bench_alloc(sizeof(float[nz][ny][nx]));
    while (bench_repeat(200))
        laplacian(nz, ny, nx, 0.021f, 0.083f, 0.13f, u, out);
    bench_digest(out, sizeof(float[nz][ny][nx]));
    return bench_report();
}
