/* Floyd-Steinberg dithering: each pixel becomes black or white, and passes its error on to four later neighbours. */
#include "bench.h"

void dither(int width, int height, const float *restrict grey, float *restrict work, unsigned char *restrict bits) {
    memcpy(work, grey, sizeof(float) * width * height);
    for (int y = 0; y < height; y++) // expect: thread, cross-lane
        for (int x = 0; x < width; x++) {
            int at = y * width + x;
            int white = work[at] >= 0.5f;
            float error = work[at] - white;
            bits[at] = white ? 255 : 0;
            if (x + 1 < width)
                work[at + 1] += error * (7.0f / 16);
            if (y + 1 == height)
                continue;
            if (x > 0)
                work[at + width - 1] += error * (3.0f / 16);
            work[at + width] += error * (5.0f / 16);
            if (x + 1 < width)
                work[at + width + 1] += error * (1.0f / 16);
        }
}

int main(int argc, char **argv) {
    bench_init(argc, argv);
    int width = bench_size(1920, 317, 40), height = bench_size(1080, 203, 20);
    float *grey = bench_floats(width * height), *work = bench_alloc(width * height * sizeof *work);
    unsigned char *bits = bench_alloc(width * height);
    while (bench_repeat(15))
        dither(width, height, grey, work, bits);
    bench_digest(bits, width * height);
    bench_digest(work, width * height * sizeof *work);
    return bench_report();
}
