/* A separable 5x5 binomial blur of an 8-bit image, with its edges repeated. One scratch line serves every row. */
#include "bench.h"

#define CLAMP(v, lo, hi) ((v) < (lo) ? (lo) : (v) > (hi) ? (hi) : (v))

static const uint8_t taps[5] = {1, 4, 6, 4, 1};

int blur(const uint8_t *src, int src_pitch, uint8_t *dst, int dst_pitch, int width, int height) {
    int x, y, k, sum;
    uint16_t *line = malloc(width * sizeof *line);

    if (line == NULL)
        return -1;
    for (y = 0; y < height; y++) { // expect: thread
        memset(line, 0, width * sizeof *line);
        for (k = -2; k <= 2; k++) {
            const uint8_t *row = src + CLAMP(y + k, 0, height - 1) * src_pitch;
            for (x = 0; x < width; x++) // expect: vector-inner
                line[x] += taps[k + 2] * row[x];
        }
        for (x = 0; x < width; x++) { // expect: vector-inner
            sum = 128;
            for (k = -2; k <= 2; k++)
                sum += taps[k + 2] * line[CLAMP(x + k, 0, width - 1)];
            dst[y * dst_pitch + x] = sum >> 8;
        }
    }
    free(line);
    return 0;
}

int main(int argc, char **argv) {
    bench_init(argc, argv);
    int width = bench_size(1920, 317, 70), height = bench_size(1080, 203, 24), pitch = width + 32, status = 0;
    uint8_t *src = bench_bytes(pitch * height), *dst = bench_alloc(width * height);
    while (bench_repeat(60))
        status |= blur(src, pitch, dst, width, width, height);
    bench_digest(dst, width * height);
    return status ? 1 : bench_report();
}
