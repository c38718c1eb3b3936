/* Escape times of a Julia set. Neighbouring pixels need very different numbers of iterations. */
#include "bench.h"

void julia(int height, int width, int limit, double c_re, double c_im, int escape[height][width]) {
    for (int row = 0; row < height; row++) // expect: thread
        for (int col = 0; col < width; col++) { // expect: vector-outer
            double re = 3.2 * col / width - 1.6, im = 2.0 * row / height - 1.0;
            int steps = 0;
            while (steps < limit && re * re + im * im <= 4.0) {
                double next = re * re - im * im + c_re;
                im = 2.0 * re * im + c_im;
                re = next;
                steps++;
            }
            escape[row][col] = steps;
        }
}

int main(int argc, char **argv) {
    bench_init(argc, argv);
    int height = bench_size(1800, 91, 10), width = bench_size(2900, 141, 18), limit = bench_size(600, 100, 30);
    void *escape = bench_alloc(sizeof(int[height][width]));
    while (bench_repeat(1))
        julia(height, width, limit, -0.75, 0.11, escape);
    bench_digest(escape, sizeof(int[height][width]));
    return bench_report();
}
