/* Converts interleaved RGB pixels to planes of luma and chroma, in fixed point. */
#include "bench.h"

#define FIX(x) ((int)((x) * 65536 + 0.5))

void rgb_to_ycbcr(const uint8_t *rgb, size_t stride, unsigned width, unsigned height, uint8_t *y, uint8_t *cb,
                  uint8_t *cr) {
    while (height--) { // expect: thread
        const uint8_t *p = rgb;
        unsigned n = width;
        while (n--) { // expect: vector-inner
            int r = *p++;
            int g = *p++;
            int b = *p++;
            *y++ = (FIX(0.299) * r + FIX(0.587) * g + FIX(0.114) * b + 32768) >> 16;
            *cb++ = (FIX(0.5) * b - FIX(0.168736) * r - FIX(0.331264) * g + (128 << 16) + 32767) >> 16;
            *cr++ = (FIX(0.5) * r - FIX(0.418688) * g - FIX(0.081312) * b + (128 << 16) + 32767) >> 16;
        }
        rgb += stride;
    }
}

int main(int argc, char **argv) {
    bench_init(argc, argv);
    unsigned width = bench_size(1280, 331, 100), height = bench_size(720, 197, 24);
    size_t stride = 3 * width + 8, pixels = (size_t)width * height;
    uint8_t *rgb = bench_bytes(stride * height), *planes = bench_alloc(3 * pixels);
    while (bench_repeat(160))
        rgb_to_ycbcr(rgb, stride, width, height, planes, planes + pixels, planes + 2 * pixels);
    bench_digest(planes, 3 * pixels);
    return bench_report();
}
