/* What a file of generated kernels and the driver share. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SIZES = 5, ARRAYS = 8 };

/* Each file defines KERNELS, an array of these that ends with an empty one. */
struct kernel {
    const char *name;
    /* The sizes are n, m, p, a small number k, and the length of a row. */
    void (*call)(const long *sizes, void *const *arrays);
    /* A letter for the elements of each array; the driver lists them. Neighbours with one letter may overlap. */
    const char *types;
    /* Whether they may not after all. */
    int apart;
};

#define TYPES(X)                                                                                                       \
    X(o, _Bool) X(b, signed char) X(B, unsigned char) X(h, short) X(H, unsigned short) X(i, int) X(I, unsigned)        \
    X(l, long) X(L, unsigned long) X(f, float) X(d, double) X(g, long double) X(w, int)

#define PAIR(letter, type) struct pair_##letter { type first, second; };
TYPES(PAIR)

/* Pointers to the rows of an array, which are `bytes` apart. */
void *table(int array, void *first, long bytes);

#define SWAP(a, b) { __typeof__(a) held = a; a = b; b = held; }
#define ROTATE(a, b, c) { __typeof__(a) held = c; c = a; a = b; b = held; }

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
