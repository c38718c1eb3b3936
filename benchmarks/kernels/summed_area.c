/* Summed-area tables of an image and of its squares, each with a row and a column of zeros in front. */
#include "bench.h"

void integrate(const uint8_t *restrict image, size_t width, size_t height, size_t pitch, uint32_t *restrict sum,
               uint64_t *restrict squares) {
    const size_t ld = width + 1;

    memset(sum, 0, ld * sizeof *sum);
    memset(squares, 0, ld * sizeof *squares);
    for (size_t y = 0; y < height; y++) {
        uint32_t run = 0, run_squares = 0;
        sum[(y + 1) * ld] = 0;
        squares[(y + 1) * ld] = 0;
        for (size_t x = 0; x < width; x++) { // expect: vector-inner
            uint32_t v = image[y * pitch + x];
            run += v;
            run_squares += v * v;
            sum[(y + 1) * ld + x + 1] = sum[y * ld + x + 1] + run;
            squares[(y + 1) * ld + x + 1] = squares[y * ld + x + 1] + run_squares;
        }
    }
}

int main(int argc, char **argv) {
    bench_init(argc, argv);
    size_t width = bench_size(640, 317, 90), height = bench_size(480, 203, 40), pitch = width + 16;
    size_t entries = (width + 1) * (height + 1);
    uint8_t *image = bench_bytes(pitch * height);
    uint32_t *sum = bench_alloc(entries * sizeof *sum);
    uint64_t *squares = bench_alloc(entries * sizeof *squares);
    while (bench_repeat(1200))
        integrate(image, width, height, pitch, sum, squares);
    bench_digest(sum, entries * sizeof *sum);
    bench_digest(squares, entries * sizeof *squares);
    return bench_report();
}
