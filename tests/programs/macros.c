/* Loops that start or end in the middle of a macro. */
#include <assert.h>

#include "check.h"

#ifndef REAL
#define REAL float
#endif
#define PASTE(a, b) a##b
#define NAMED(stem, type) PASTE(stem, type)

#define DEFINE_SCALE(type) \
    static int NAMED(scale_, type)(int n, type *restrict a, type by) { \
        assert(n>=0); \
        int i; \
        for (i = 0; i < n; i++) \
            a[i] = a[i]*by-OFFSET; \
        printf("%s %s:%d\n", #type, __func__, __LINE__); \
        return i; \
    }

#define OFFSET -1
DEFINE_SCALE(int) // expect: thread, vector-inner
DEFINE_SCALE(double) // expect: thread, vector-inner

#define EACH(i, n) for (int i = 0; i < (n); i++)
#define AXPY(n, y, by, x) do { REAL by_ = (by); EACH(k, n) (y)[k] += by_*(x)[k]; calls++; } while (0)
#define PRINT(n, a) do { EACH(k, n) printf("%g %d\n", (a)[k], __COUNTER__); } while (0)
#define SHOUT(n) do { EACH(k, n) puts("!"); } while (0)

static int update(int n, REAL *restrict y, const REAL *restrict x) {
    int calls = 0;
    SHOUT(2);
    if (n > 5)
        AXPY(n, y, // expect: thread, vector-inner
             -calls - 0.5f, x + 1);
    else
        PRINT(n, y);
    return calls * 1000 + __LINE__;
}

int main(void) {
    int n = hidden(10003), *whole = RANDOM(int, n, 1);
    double *wide = RANDOM(double, n, 7.0);
    REAL *y = RANDOM(REAL, n, 3.0), *x = RANDOM(REAL, n + 1, 9.0);
    int count = scale_int(n, whole, 3);
    count += scale_double(n, wide, 0.1);
    count += update(n, y, x);
    printf("%d\n", count + update(2, y, x));
    show("whole", whole, n * sizeof *whole);
    show("wide", wide, n * sizeof *wide);
    show("y", y, n * sizeof *y);
}
