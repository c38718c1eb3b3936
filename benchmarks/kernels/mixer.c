/* Mixes 16-bit stereo tracks onto a bus, in place, with a gain per channel and saturation. */
#include "bench.h"

#define TRACKS 8

static inline int16_t saturate(int32_t v) {
    if (v > INT16_MAX)
        return INT16_MAX;
    if (v < INT16_MIN)
        return INT16_MIN;
    return (int16_t)v;
}

/* Gains are in Q14. `out` may be `bus`. */
void mix(int16_t *out, const int16_t *bus, const int16_t *track, size_t frames, int16_t left, int16_t right) {
    size_t i;

    for (i = 0; i < 2 * frames; i += 2) { // expect: thread, vector-inner
        out[i] = saturate(bus[i] + ((track[i] * left + 8192) >> 14));
        out[i + 1] = saturate(bus[i + 1] + ((track[i + 1] * right + 8192) >> 14));
    }
}

int main(int argc, char **argv) {
    bench_init(argc, argv);
    size_t frames = bench_size(192000, 20011, 256);
    int16_t *bus = bench_alloc(2 * frames * sizeof *bus), *gain = bench_shorts(2 * TRACKS), *track[TRACKS];
    for (int t = 0; t < TRACKS; t++)
        track[t] = bench_shorts(2 * frames);
    while (bench_repeat(150)) {
        memset(bus, 0, 2 * frames * sizeof *bus);
        for (int t = 0; t < TRACKS; t++)
            mix(bus, bus, track[t], frames, gain[2 * t] / 4, gain[2 * t + 1] / 4);
    }
    bench_digest(bus, 2 * frames * sizeof *bus);
    return bench_report();
}
