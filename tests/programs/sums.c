/* An integer sum may be reordered. A floating-point sum may not. */
#include "check.h"

long count(int n, const int *restrict x) {
    long total = 0;
    for (int i = 0; i < n; i++) // expect: thread, vector-inner
        total += x[i];
    return total;
}

double add(int n, const double *restrict x) {
    double total = 0;
    for (int i = 0; i < n; i++) // expect: sequential
        total += x[i];
    return total;
}

int main(void) {
    for (int n = hidden(0); n < 20000; n = 3 * n + 1)
        printf("%ld %a\n", count(n, RANDOM(int, n, 1)), add(n, RANDOM(double, n, 7.0)));
    return 0;
}
