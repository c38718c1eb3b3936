/* The assignment step of k-means. A centre is given up as soon as its partial distance passes the best so far. */
#include "bench.h"
#include <float.h>

double assign(int n, int k, int dims, const float *points, const float *centres, int *label, int *moved) {
    int i, c, d, best;
    float diff, dist, best_dist;
    double total = 0.0;

    *moved = 0;
    for (i = 0; i < n; i++) { // expect: thread, vector-outer
        best = 0;
        best_dist = FLT_MAX;
        for (c = 0; c < k; c++) {
            dist = 0.0f;
            for (d = 0; d < dims; d++) {
                diff = points[i * dims + d] - centres[c * dims + d];
                dist += diff * diff;
                if (dist >= best_dist)
                    break;
            }
            if (dist < best_dist) {
                best_dist = dist;
                best = c;
            }
        }
        if (label[i] != best) {
            label[i] = best;
            (*moved)++;
        }
        total += best_dist;
    }
    return total;
}

int main(int argc, char **argv) {
    bench_init(argc, argv);
    int n = bench_size(100000, 3001, 70), k = bench_size(48, 13, 8), dims = bench_size(12, 7, 6), moved = 0;
    float *points = bench_floats(n * dims), *centres = bench_floats(k * dims);
    int *label = bench_alloc(n * sizeof *label);
    double total = 0.0;
    while (bench_repeat(4))
        total += assign(n, k, dims, points, centres, label, &moved);
    bench_digest(label, n * sizeof *label);
    bench_digest(&moved, sizeof moved);
    bench_digest(&total, sizeof total);
    return bench_report();
}
