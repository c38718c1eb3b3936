/* A matrix product as the textbook writes it. Prints a digest of the result's bits, and the time taken.
   Usage: matmul [SIZE | small] */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

void matmul(int n, const double *a, const double *b, double *c) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            double sum = 0.0;
            for (int k = 0; k < n; k++)
                sum += a[i * n + k] * b[k * n + j];
            c[i * n + j] = sum;
        }
}

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + 1e-9 * now.tv_nsec;
}

int main(int argc, char **argv) {
    int small = argc > 1 && strcmp(argv[1], "small") == 0;
    int n = small ? 20 : argc > 1 ? atoi(argv[1]) : 1000, calls = small ? 20000 : 1;
    if (n < 1 || n > 20000) {
        fprintf(stderr, "the size must be from 1 to 20000\n");
        return 1;
    }
    size_t bytes = sizeof(double) * n * n;
    double *a = malloc(bytes), *b = malloc(bytes), *c = malloc(bytes);
    if (!a || !b || !c) {
        perror("malloc");
        return 1;
    }
    for (int i = 0; i < n * n; i++) {
        a[i] = 1.0 / (1 + i % 97);
        b[i] = 0.1 * (i % 89) - 4.0;
        c[i] = -1.0;
    }

    double start = seconds();
    for (int call = 0; call < calls; call++)
        matmul(n, a, b, c);
    fprintf(stderr, "seconds %.6f\n", seconds() - start);

    unsigned long long digest = 14695981039346656037ull;
    for (size_t i = 0; i < bytes; i++)
        digest = (digest ^ ((unsigned char *)c)[i]) * 1099511628211ull;
    printf("digest %016llx\n", digest);
    free(a);
    free(b);
    free(c);
    return 0;
}
