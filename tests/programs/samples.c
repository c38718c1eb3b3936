/* Bytes and 16-bit samples: narrow lanes, widening sums and interleaved channels. */
#include "check.h"

#define CLAMP(v, low, high) ((v) < (low) ? (low) : (v) > (high) ? (high) : (v))

void sums(int n, const short *x, const short *y, const unsigned char *p, const unsigned char *q, long *out) {
    unsigned dot = 0, distance = 0, equal = 0;
    long wide = 0;
    for (int i = 0; i < n; i++) { // expect: thread, vector-inner
        dot += x[i] * y[i];
        wide += (long)x[i] * y[i];
    }
    for (int i = 0; i < n; i++) { // expect: thread, vector-inner
        distance += abs(p[i] - q[i]);
        if (p[i] > q[i])
            equal++;
    }
    out[0] = dot, out[1] = wide, out[2] = distance, out[3] = equal;
}

void stereo(int n, short *out, const short *in, short left, short right) {
    for (int i = 0; i < 2 * n; i += 2) { // expect: thread, vector-inner
        int a = in[i] * left >> 3, b = in[i + 1] * right >> 3;
        out[i] = CLAMP(a, -32768, 32767);
        out[i + 1] = CLAMP(b, -32768, 32767);
    }
}

/* The branches are around no access, so the channels are still shuffled. */
void tracks(int n, short *bus, const short *all) {
    for (int t = 0; t < 2; t++)
        for (int i = 0; i < n / 2; i++) { // expect: thread, vector-inner
            int left = bus[2 * i] + all[t * n + 2 * i];
            if (left > 32767)
                left = 0;
            bus[2 * i] = (short)left;
            bus[2 * i + 1] -= all[t * n + 2 * i + 1];
        }
}

void colours(int n, const unsigned char *restrict rgb, unsigned char *restrict out) {
    for (int i = 0; i < n; i++) { // expect: thread, vector-inner
        int grey = (77 * rgb[3 * i] + 150 * rgb[3 * i + 1] + 29 * rgb[3 * i + 2]) >> 8;
        out[3 * i + 2] = grey / 3;
        out[3 * i] = CLAMP(2 * grey - 100, 0, 255);
        out[3 * i + 1] = grey;
    }
}

void shade(int n, unsigned char *restrict rgba) {
    for (int i = 0; i < n; i++) { // expect: vector-outer
        unsigned char low = rgba[4 * i + 3], high = rgba[4 * i];
        if (low > high) {
            unsigned char other = low;
            low = high;
            high = other;
        }
        for (int c = 0; c < 4; c++)
            rgba[4 * i + c] = (rgba[4 * i + c] * low + high) / 255;
    }
}

/* There may be fewer bins than values of a byte. */
void count(int n, const unsigned char *levels, unsigned *bins) {
    for (int i = 0; i < n; i++) // expect: thread, ilp
        bins[levels[i]]++;
}

int main(void) {
    unsigned char *levels = RANDOM(unsigned char, 70001, 1);
    unsigned *bins = FENCED(unsigned, 100, 1);
    for (int i = 0; i < 70001; i++)
        levels[i] %= 100;
    count(hidden(70001), levels, bins);
    show("bins", bins, 100 * sizeof *bins);

    static const int sizes[] = {1, 2, 5, 16, 31, 32, 33, 47, 64, 65, 130, 999};
    for (int k = 0; k < 12; k++) {
        int n = hidden(sizes[k]);
        short *x = FENCED(short, 2 * n, 1), *y = FENCED(short, 2 * n, 1);
        unsigned char *p = FENCED(unsigned char, 3 * n, 1), *q = FENCED(unsigned char, 3 * n, 1);
        long totals[4];
        stereo(n, y, x, 700, -1);
        stereo(n, x, x, 900, -900);
        tracks(n, x, y);
        sums(2 * n, x, y, p + n, q + n, totals);
        show("sums", totals, sizeof totals);
        colours(n, p, q);
        shade(3 * n / 4, q);
        show("x", x, 2 * n * sizeof *x);
        show("q", q, 3 * n);
    }
    return 0;
}
