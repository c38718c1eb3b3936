/* Squared Euclidean distances between two sets of feature vectors, in single precision. */
#include "bench.h"

void distances(int queries, int points, int dims, float query[queries][dims], float point[points][dims],
               float result[queries][points]) {
    for (int q = 0; q < queries; q++) // expect: thread, ilp
        for (int p = 0; p < points; p++) { // expect: thread, vector-outer
            float total = 0.0f;
            for (int d = 0; d < dims; d++) {
                float gap = query[q][d] - point[p][d];
                total += gap * gap;
            }
            result[q][p] = total;
        }
}

int main(int argc, char **argv) {
    bench_init(argc, argv);
    int queries = bench_size(1800, 107, 20), points = bench_size(2500, 131, 30), dims = bench_size(200, 45, 16);
    void *query = bench_floats(queries * dims), *point = bench_floats(points * dims);
    void *result = bench_alloc(sizeof(float[queries][points]));
    while (bench_repeat(1))
        distances(queries, points, dims, query, point, result);
    bench_digest(result, sizeof(float[queries][points]));
    return bench_report();
}
