/* Runs each audio channel through its own all-pass biquad, in place, keeping the filter's state between calls. */
#include "bench.h"

typedef struct {
    float b0, b1, b2, a1, a2;
    float z1, z2;
} Biquad;

static void biquad_run(Biquad *f, const float *in, float *out, unsigned frames) {
    float z1 = f->z1, z2 = f->z2;
    while (frames--) {
        float x = *in++;
        float y = f->b0 * x + z1;
        z1 = f->b1 * x - f->a1 * y + z2;
        z2 = f->b2 * x - f->a2 * y;
        *out++ = y;
    }
    f->z1 = z1;
    f->z2 = z2;
}

void process(Biquad *filters, unsigned channels, float **in, float **out, unsigned frames) {
    for (unsigned c = 0; c < channels; c++) // expect: thread, vector-outer
        biquad_run(&filters[c], in[c], out[c], frames);
}

int main(int argc, char **argv) {
    bench_init(argc, argv);
    unsigned channels = bench_size(64, 37, 16), frames = bench_size(4800, 1009, 96);
    Biquad *filters = bench_alloc(channels * sizeof *filters);
    float **audio = bench_alloc(channels * sizeof *audio);
    for (unsigned c = 0; c < channels; c++) {
        float radius = 0.5f + 0.4f * (float)bench_random(), a1 = radius * (float)(3.0 * bench_random() - 1.5);
        filters[c] = (Biquad){.b0 = radius * radius, .b1 = a1, .b2 = 1.0f, .a1 = a1, .a2 = radius * radius};
        audio[c] = bench_floats(frames);
    }
    while (bench_repeat(300))
        process(filters, channels, audio, audio, frames);
    for (unsigned c = 0; c < channels; c++)
        bench_digest(audio[c], frames * sizeof **audio);
    bench_digest(filters, channels * sizeof *filters);
    return bench_report();
}
