/* Gravitational accelerations by direct summation over all pairs, with softening. */
#include "bench.h"
#include <math.h>

#define MAX_BODIES 12000

static double x[MAX_BODIES], y[MAX_BODIES], z[MAX_BODIES], mass[MAX_BODIES];
static double acceleration[MAX_BODIES][3];

void accelerate(int n, double softening) {
    for (int i = 0; i < n; i++) { // expect: thread, vector-outer
        double ax = 0.0, ay = 0.0, az = 0.0;
        for (int j = 0; j < n; j++) {
            if (j != i) {
                double dx = x[j] - x[i], dy = y[j] - y[i], dz = z[j] - z[i];
                double r2 = dx * dx + dy * dy + dz * dz + softening;
                double pull = mass[j] / (r2 * sqrt(r2));
                ax += pull * dx;
                ay += pull * dy;
                az += pull * dz;
            }
        }
        acceleration[i][0] = ax;
        acceleration[i][1] = ay;
        acceleration[i][2] = az;
    }
}

int main(int argc, char **argv) {
    bench_init(argc, argv);
    int n = bench_size(10000, 501, 36);
    for (int i = 0; i < n; i++) {
        x[i] = bench_random();
        y[i] = bench_random();
        z[i] = bench_random();
        mass[i] = bench_random();
    }
    while (bench_repeat(1))
        accelerate(n, 1e-6);
    bench_digest(acceleration, sizeof acceleration);
    return bench_report();
}
