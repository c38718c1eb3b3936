/* A finite impulse response filter over a long signal. The first outputs, which lack a full history, are skipped. */
#include "bench.h"

void fir(int samples, int taps, const float *weight, const float *in, float *out) {
    for (int i = taps - 1; i < samples; i++) { // expect: thread, vector-outer
        float acc = 0.0f;
        for (int k = 0; k < taps; k++)
            acc += weight[k] * in[i - k];
        out[i] = acc;
    }
}

int main(int argc, char **argv) {
    bench_init(argc, argv);
    int samples = bench_size(1000000, 30011, 400), taps = bench_size(127, 31, 21);
    float *weight = bench_floats(taps), *in = bench_floats(samples), *out = bench_alloc(samples * sizeof *out);
    while (bench_repeat(6))
        fir(samples, taps, weight, in, out);
    bench_digest(out, samples * sizeof *out);
    return bench_report();
}
