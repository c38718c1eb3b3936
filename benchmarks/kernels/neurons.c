/* Leaky integrate-and-fire neurons: each one that crosses its threshold is reset, and the spikes are counted. */
#include "bench.h"

long simulate(int n, int steps, float leak, const float *restrict current, float *restrict threshold,
              float *restrict voltage) {
    long spikes = 0;
    for (int t = 0; t < steps; t++)
        for (int i = 0; i < n; i++) { // expect: thread, vector-inner
            float v = voltage[i] + leak * (2.0f * current[i] - voltage[i]);
            if (v > threshold[i]) {
                v = 0.0f;
                threshold[i] += 1e-5f;
                spikes++;
            }
            voltage[i] = v;
        }
    return spikes;
}

int main(int argc, char **argv) {
    bench_init(argc, argv);
    int n = bench_size(200000, 20011, 1000), steps = bench_size(500, 13, 3);
    float *current = bench_floats(n), *threshold = bench_floats(n), *voltage = bench_floats(n);
    long spikes = 0;
    while (bench_repeat(1))
        spikes += simulate(n, steps, 0.05f, current, threshold, voltage);
    bench_digest(&spikes, sizeof spikes);
    bench_digest(threshold, n * sizeof *threshold);
    bench_digest(voltage, n * sizeof *voltage);
    return bench_report();
}
