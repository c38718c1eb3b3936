/* The Levenshtein distance between two strings, keeping only two rows of the table. */
#include "bench.h"

#define MIN(a, b) ((a) < (b) ? (a) : (b))

/* `work` holds 2 * (m + 1) values. */
unsigned edit_distance(const char *s, size_t n, const char *t, size_t m, unsigned *work) {
    unsigned *prev = work, *cur = work + m + 1, *swap;
    size_t i, j;

    for (j = 0; j <= m; j++)
        prev[j] = j;
    for (i = 1; i <= n; i++) {
        cur[0] = i;
        for (j = 1; j <= m; j++) { // expect: sequential
            unsigned replace = prev[j - 1] + (s[i - 1] != t[j - 1]);
            cur[j] = MIN(replace, MIN(prev[j], cur[j - 1]) + 1);
        }
        swap = prev;
        prev = cur;
        cur = swap;
    }
    return prev[m];
}

static char *sequence(size_t length) {
    char *bases = bench_alloc(length + 1);
    for (size_t i = 0; i < length; i++)
        bases[i] = "ACGT"[(int)(4 * bench_random())];
    return bases;
}

int main(int argc, char **argv) {
    bench_init(argc, argv);
    size_t n = bench_size(16000, 503, 60), m = bench_size(15000, 611, 70);
    char *s = sequence(n), *t = sequence(m);
    unsigned *work = bench_alloc(2 * (m + 1) * sizeof *work), distance = 0;
    while (bench_repeat(1))
        distance = edit_distance(s, n, t, m, work);
    bench_digest(&distance, sizeof distance);
    bench_digest(work, 2 * (m + 1) * sizeof *work);
    return bench_report();
}
