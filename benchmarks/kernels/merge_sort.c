/* A recursive merge sort that leaves short runs to insertion sort. */
#include "bench.h"

#define SHORT_RUN 16

static void insertion_sort(float *a, size_t n) {
    for (size_t i = 1; i < n; i++) {
        float key = a[i];
        size_t j = i;
        for (; j > 0 && a[j - 1] > key; j--)
            a[j] = a[j - 1];
        a[j] = key;
    }
}

void merge_sort(float *a, float *scratch, size_t n) {
    size_t half = n / 2, i = 0, j = half, k = 0;

    if (n <= SHORT_RUN) {
        insertion_sort(a, n);
        return;
    }
    merge_sort(a, scratch, half);
    merge_sort(a + half, scratch + half, n - half);
    while (i < half && j < n) // expect: sequential
        scratch[k++] = a[j] < a[i] ? a[j++] : a[i++];
    while (i < half)
        scratch[k++] = a[i++];
    memcpy(a, scratch, k * sizeof *a);
}

int main(int argc, char **argv) {
    bench_init(argc, argv);
    size_t n = bench_size(1000000, 20011, 500);
    float *keys = bench_floats(n), *a = bench_alloc(n * sizeof *a), *scratch = bench_alloc(n * sizeof *scratch);
    while (bench_repeat(3)) {
        memcpy(a, keys, n * sizeof *a);
        merge_sort(a, scratch, n);
    }
    bench_digest(a, n * sizeof *a);
    return bench_report();
}
