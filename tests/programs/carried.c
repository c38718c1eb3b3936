/* Variables that pass from one iteration to the next: extrema, last values, prefixes and cursors. */
#include "check.h"
#include <math.h>

#define MIN(a, b) ((a) < (b) ? (a) : (b))

/* Between zeros of both signs `fmaxf` may choose either, so 0 is added to its results. */
void extrema(int n, const float *x, float start, float *values, int *places) {
    float first = start, last = start, sticky = start, library = start;
    int at_first = -1, at_last = -1, pivot = 0, negative = -1;
    for (int i = 0; i < n; i++) { // expect: vector-inner
        if (x[i] > first)
            first = x[i], at_first = i;
        if (i % 3 && last >= x[i])
            at_last = i, last = x[i];
        sticky = MIN(sticky, x[i]);
        if (x[i] < 0)
            negative = i;
    }
    for (int i = 0; i < n; i++) // expect: vector-inner
        library = fmaxf(library, x[i] * x[i] - 1);
    for (int i = 1; i < n; i++) // expect: vector-inner
        if (fabsf(x[i]) > fabsf(x[pivot]))
            pivot = i;
    values[0] = first, values[1] = last, values[2] = sticky, values[3] = library + 0.0f;
    places[0] = at_first, places[1] = at_last, places[2] = pivot, places[3] = negative;
}

int prefixes(int n, const int *restrict x, int *restrict sums, int *restrict steps) {
    int total = 5, previous = 1, older = 2, held = 3;
    for (int i = 0; i < n; i++) { // expect: vector-inner
        sums[i] = total;
        total += x[i];
        if (x[i] > 900)
            held = x[i];
        steps[i] = x[i] - 2 * previous + older * held;
        older = previous;
        previous = x[i];
    }
    return total + previous + older + held;
}

size_t pack(int n, const short *restrict x, short *restrict kept, int *restrict places) {
    size_t count = 0;
    for (int i = 0; i < n; i++) // expect: vector-inner
        if (x[i] % 3 != 0) {
            kept[count] = 1000 / x[i];
            places[count++] = i;
        }
    return count;
}

void unpack(int n, float *restrict x, const float *restrict next) {
    int last = -1;
    for (int i = 0; i < n; i++) // expect: vector-inner
        if (x[i] > 0)
            x[i] = next[++last];
}

void magnitudes(int n, const float *x, float start, float *values) {
    float most = start, least = start;
    for (int i = 1; i < n; i++) { // expect: thread, vector-inner
        float size = fabsf(x[i] - x[i - 1]);
        most = fmaxf(most, size);
        if (size <= least)
            least = size;
    }
    values[0] = most + 0.0f, values[1] = least;
}

void edges(int n, const float *x, float *y) {
    for (int i = 0, j = n - 1; i < n; j = i++) // expect: thread, vector-inner "interior and borders"
        y[i] = x[i] - x[j];
}

int main(void) {
    static const int sizes[] = {1, 3, 8, 16, 17, 35, 64, 100, 9999};
    static const float specials[] = {0.0f, -0.0f, NAN, 2.0f, -2.0f};
    for (int k = 0; k < 45; k++) {
        int n = hidden(sizes[k / 5]), places[4], positive = 0;
        float *x = FENCED(float, n, k % 5 == 1 ? 2000 : 400), values[6];
        for (int i = 0; i < n && k % 5; i += 1 + next_random() % 9)
            x[i] = specials[next_random() % (1 + k % 5)];
        extrema(n, x, specials[k % 7 % 5], values, places);
        printf("%d %d %d %d", places[0], places[1], places[2], places[3]);
        magnitudes(n, x, specials[k % 7 % 5], values + 4);
        for (int i = 0; i < 6; i++)
            printf(" %a", isnan(values[i]) ? 9.0 : values[i]);

        int *sums = FENCED(int, n, 1), *steps = FENCED(int, n, 1);
        printf(" %d\n", prefixes(n, FENCED(int, n, 1), sums, steps));
        show("sums", sums, n * sizeof *sums);
        show("steps", steps, n * sizeof *steps);

        short *samples = FENCED(short, n, 1 + 40 * k), *kept = FENCED(short, n, 1);
        printf("%zu\n", pack(n, samples, kept, sums));
        show("kept", kept, n * sizeof *kept);
        show("places", sums, n * sizeof *sums);

        for (int i = 0; i < n; i++)
            positive += x[i] > 0;
        unpack(n, x, FENCED(float, positive, 3.0));
        float *y = FENCED(float, n, 1);
        edges(n, FENCED(float, n, 3.0), y);
        show("x", x, n * sizeof *x);
        show("y", y, n * sizeof *y);
    }
    return 0;
}
