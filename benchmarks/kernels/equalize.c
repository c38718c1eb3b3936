/* Histogram equalization of an 8-bit image: count the levels, accumulate them into a table, and look each pixel up. */
#include "bench.h"

void equalize(const unsigned char *in, unsigned char *out, size_t pixels) {
    unsigned histogram[256];
    unsigned char table[256];
    const unsigned char *p, *end = in + pixels;
    size_t i, below = 0;

    memset(histogram, 0, sizeof histogram);
    for (p = in; p != end; p++) // expect: thread, ilp
        histogram[*p]++;
    for (i = 0; i < 256; i++) {
        below += histogram[i];
        table[i] = (unsigned char)(255.0 * below / pixels);
    }
    for (i = 0; i < pixels; i++) // expect: thread, vector-inner
        out[i] = table[in[i]];
}

int main(int argc, char **argv) {
    bench_init(argc, argv);
    size_t pixels = bench_size(1920 * 1080, 317 * 203, 4000);
    unsigned char *in = bench_alloc(pixels), *out = bench_alloc(pixels);
    for (size_t i = 0; i < pixels; i++)
        in[i] = (unsigned char)(40 + 150 * bench_random() * bench_random());
    while (bench_repeat(150))
        equalize(in, out, pixels);
    bench_digest(out, pixels);
    return bench_report();
}
