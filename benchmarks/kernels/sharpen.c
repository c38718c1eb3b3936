/* Sharpens an 8-bit grey image with a 3x3 fixed-point mask, and clamps each result to a byte. */
#include "bench.h"

void sharpen(int height, int width, const int mask[3][3], const unsigned char *in, unsigned char *out) {
    for (int y = 1; y < height - 1; y++)
        for (int x = 1; x < width - 1; x++) { // expect: vector-outer
            int sum = 0;
            for (int dy = -1; dy <= 1; dy++)
                for (int dx = -1; dx <= 1; dx++)
                    sum += mask[dy + 1][dx + 1] * in[(y + dy) * width + x + dx];
            sum = (sum + 8) / 16;
            if (sum < 0)
                sum = 0;
            if (sum > 255)
                sum = 255;
            out[y * width + x] = (unsigned char)sum;
        }
}

int main(int argc, char **argv) {
    bench_init(argc, argv);
    int height = bench_size(1080, 203, 24), width = bench_size(1920, 317, 70), edge = -bench_size(2, 2, 2);
    const int mask[3][3] = {{-1, edge, -1}, {edge, 20 - 4 * edge, edge}, {-1, edge, -1}};
    unsigned char *in = bench_alloc(height * width), *out = bench_alloc(height * width);
    for (int i = 0; i < height * width; i++)
        in[i] = (unsigned char)(256 * bench_random());
    while (bench_repeat(80))
        sharpen(height, width, mask, in, out);
    bench_digest(out, height * width);
    return bench_report();
}
