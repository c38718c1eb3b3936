/* The 2-D wave equation in a medium of varying speed, stepped by leapfrog on global arrays. */
#include "bench.h"

#ifdef QUICK
#define SIDE 150
#else
#define SIDE 700
#endif

double height[SIDE][SIDE], velocity[SIDE][SIDE], stiffness[SIDE][SIDE];

void propagate(int n, int steps, double dt) {
    for (int t = 0; t < steps; t++) {
        for (int y = 1; y < n - 1; y++) // expect: thread
            for (int x = 1; x < n - 1; x++) { // expect: vector-inner
                double around = height[y - 1][x] + height[y + 1][x] + height[y][x - 1] + height[y][x + 1];
                velocity[y][x] += dt * stiffness[y][x] * (around - 4.0 * height[y][x]);
            }
        for (int y = 1; y < n - 1; y++)
            for (int x = 1; x < n - 1; x++)
                height[y][x] += dt * velocity[y][x];
    }
}

int main(int argc, char **argv) {
    bench_init(argc, argv);
    int n = bench_size(SIDE, SIDE - 3, 40), steps = bench_size(900, 11, 3);
    for (int y = 0; y < n; y++)
        for (int x = 0; x < n; x++) {
            height[y][x] = bench_random();
            stiffness[y][x] = 0.5 + bench_random();
        }
    while (bench_repeat(1))
        propagate(n, steps, 0.25);
    bench_digest(height, sizeof height);
    bench_digest(velocity, sizeof velocity);
    return bench_report();
}
