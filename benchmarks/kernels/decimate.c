/* Low-pass filters and decimates 16-bit samples in Q15, in the style of a DSP library. Both counts are at least 1. */
#include "bench.h"

void decimate(const int16_t *restrict in, int16_t *restrict out, uint32_t outputs, const int16_t *restrict coeffs,
              uint32_t taps, uint32_t factor) {
    const int16_t *px, *pc;
    int32_t acc;
    uint32_t count;

    do { // expect: thread
        px = in;
        pc = coeffs;
        acc = 1 << 14;
        count = taps;
        do { // expect: vector-inner
            acc += *px++ * *pc++;
        } while (--count);
        acc >>= 15;
        *out++ = acc > 32767 ? 32767 : acc < -32768 ? -32768 : acc;
        in += factor;
    } while (--outputs);
}

int main(int argc, char **argv) {
    bench_init(argc, argv);
    uint32_t outputs = bench_size(400000, 10007, 400), taps = bench_size(47, 29, 23), factor = bench_size(3, 3, 3);
    int16_t *in = bench_shorts(outputs * factor + taps), *coeffs = bench_shorts(taps);
    int16_t *out = bench_alloc(outputs * sizeof *out);
    for (uint32_t k = 0; k < taps; k++)
        coeffs[k] /= 32; /* so that no sum overflows */
    while (bench_repeat(100))
        decimate(in, out, outputs, coeffs, taps, factor);
    bench_digest(out, outputs * sizeof *out);
    return bench_report();
}
