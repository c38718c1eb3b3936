/* Sizes, input data, timing and the digest for the kernels in this folder. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Volatile, so that no compiler knows a size before run time. */
static volatile int bench_small;
static uint64_t bench_hash = 14695981039346656037u;
static double bench_seconds;

static inline void bench_init(int argc, char **argv) { bench_small = argc > 1 && strcmp(argv[1], "small") == 0; }

/* Chooses among the full size, the one for tests (-DQUICK) and the one for a call of a few microseconds. */
static inline int bench_size(int full, int quick, int small) {
#ifdef QUICK
    full = quick;
#endif
    (void)quick;
    return bench_small ? small : full;
}

/* Zeroed memory whose origin the C compiler cannot see, as a library's caller would pass it. */
static inline void *bench_alloc(size_t bytes) {
    void *volatile memory = malloc(bytes);
    if (!memory) {
        perror("malloc");
        exit(1);
    }
    memset(memory, 0, bytes);
    return memory;
}

/* The same sequence in [0, 1) on every run. */
static inline double bench_random(void) {
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (double)(state >> 11) * 0x1p-53;
}

static inline double *bench_doubles(size_t count) {
    double *values = bench_alloc(count * sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = bench_random();
    return values;
}

static inline float *bench_floats(size_t count) {
    float *values = bench_alloc(count * sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = (float)bench_random();
    return values;
}

static inline uint8_t *bench_bytes(size_t count) {
    uint8_t *values = bench_alloc(count);
    for (size_t i = 0; i < count; i++)
        values[i] = (uint8_t)(256 * bench_random());
    return values;
}

static inline int16_t *bench_shorts(size_t count) {
    int16_t *values = bench_alloc(count * sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = (int16_t)(65535 * (bench_random() - 0.5));
    return values;
}

/* `while (bench_repeat(calls)) kernel();` times that many calls at the full size. */
__attribute__((noinline)) static int bench_repeat(int calls) {
    static int done;
    static struct timespec start, end;
    __asm__ __volatile__("" ::: "memory"); /* or a repeated call could be dropped */
    if (done == 0)
        clock_gettime(CLOCK_MONOTONIC, &start);
    if (done++ < (bench_small ? 20000 : bench_size(calls, 1, 0)))
        return 1;
    clock_gettime(CLOCK_MONOTONIC, &end);
    bench_seconds = (double)(end.tv_sec - start.tv_sec) + 1e-9 * (double)(end.tv_nsec - start.tv_nsec);
    return 0;
}

static inline void bench_digest(const void *data, size_t bytes) {
    for (size_t i = 0; i < bytes; i++)
        bench_hash = (bench_hash ^ ((const unsigned char *)data)[i]) * 1099511628211u;
}

static inline int bench_report(void) {
    printf("digest %016llx\n", (unsigned long long)bench_hash);
    fprintf(stderr, "seconds %.9f\n", bench_seconds);
    return 0;
}
