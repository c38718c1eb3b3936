/* Full-search motion estimation: for each block of a frame, the shift with the least sum of absolute differences. */
#include "bench.h"
#include <limits.h>

#define BLOCK 16

typedef struct {
    int width, height, stride;
    uint8_t *data;
} Frame;

typedef struct {
    int16_t dx, dy;
    int cost;
} Motion;

static int sad(const uint8_t *a, int a_stride, const uint8_t *b, int b_stride) {
    int sum = 0;
    for (int y = 0; y < BLOCK; y++) {
        for (int x = 0; x < BLOCK; x++)
            sum += abs(a[x] - b[x]);
        a += a_stride;
        b += b_stride;
    }
    return sum;
}

void estimate(const Frame *cur, const Frame *ref, int range, Motion *field) {
    int columns = cur->width / BLOCK;
    for (int by = 0; by < cur->height / BLOCK; by++)
        for (int bx = 0; bx < columns; bx++) { // expect: thread
            const uint8_t *block = cur->data + by * BLOCK * cur->stride + bx * BLOCK;
            Motion best = {0, 0, INT_MAX};
            for (int dy = -range; dy <= range; dy++)
                for (int dx = -range; dx <= range; dx++) {
                    int x = bx * BLOCK + dx, y = by * BLOCK + dy;
                    if (x < 0 || y < 0 || x + BLOCK > ref->width || y + BLOCK > ref->height)
                        continue;
                    int cost = sad(block, cur->stride, &ref->data[y * ref->stride + x], ref->stride);
                    if (cost < best.cost) {
                        best.cost = cost;
                        best.dx = dx;
                        best.dy = dy;
                    }
                }
            field[by * columns + bx] = best;
        }
}

int main(int argc, char **argv) {
    bench_init(argc, argv);
    int width = bench_size(1280, 211, 64), height = bench_size(720, 115, 48), range = bench_size(16, 5, 3);
    int stride = width + 16, blocks = (width / BLOCK) * (height / BLOCK);
    Frame cur = {width, height, stride, bench_bytes(stride * height)};
    Frame ref = {width, height, stride, bench_bytes(stride * height)};
    Motion *field = bench_alloc(blocks * sizeof *field);
    while (bench_repeat(6))
        estimate(&cur, &ref, range, field);
    bench_digest(field, blocks * sizeof *field);
    return bench_report();
}
