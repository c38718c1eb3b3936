/* Linear interpolation in a table with uneven spacing, which is searched by bisection for each query. */
#include "bench.h"

struct table {
    size_t size;
    const double *x, *y;
};

static double lookup(const struct table *t, double x) {
    size_t lo = 0, hi = t->size - 1;

    if (x <= t->x[lo])
        return t->y[lo];
    if (x >= t->x[hi])
        return t->y[hi];
    while (hi - lo > 1) {
        size_t mid = lo + (hi - lo) / 2;
        if (t->x[mid] > x)
            hi = mid;
        else
            lo = mid;
    }
    return t->y[lo] + (x - t->x[lo]) / (t->x[hi] - t->x[lo]) * (t->y[hi] - t->y[lo]);
}

void interpolate(const struct table *t, const double *query, double *result, size_t count) {
    size_t i = 0;
    while (i < count) { // expect: thread, vector-outer
        result[i] = lookup(t, query[i]);
        i++;
    }
}

int main(int argc, char **argv) {
    bench_init(argc, argv);
    size_t size = bench_size(5000, 307, 100), count = bench_size(500000, 10007, 400);
    double *x = bench_doubles(size), *y = bench_doubles(size), *query = bench_alloc(count * sizeof *query);
    double *result = bench_alloc(count * sizeof *result);
    for (size_t i = 1; i < size; i++)
        x[i] += x[i - 1] + 0.01;
    for (size_t i = 0; i < count; i++)
        query[i] = (1.04 * bench_random() - 0.02) * x[size - 1];
    struct table table = {size, x, y};
    while (bench_repeat(12))
        interpolate(&table, query, result, count);
    bench_digest(result, count * sizeof *result);
    return bench_report();
}
