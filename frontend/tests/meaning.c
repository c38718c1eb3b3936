/* Each function has one outermost loop, which meaning.rs runs both as C and as lifted UIR. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROOM = 256, BIAS = -3 };
struct point { float x, y[2]; int tag; };
struct grid { int n; double *data; double scale; struct grid *next; };
static int a[ROOM], b[ROOM], table[16][16], total, kept;
static double x[ROOM], y[ROOM];
static unsigned char bytes[ROOM];
static struct point points[ROOM];
static const short taps[] = {3, -1, 4, [200] = 0};
static const int shift = 2;

static int clamp(int v, int low, int high) {
    if (v < low) return low;
    if (v > high) { total++; return high; }
    return v;
}
static double dot(const double *p, const double *q, int n) {
    double sum = 0;
    while (n-- > 0) sum += *p++ * *q++;
    return sum;
}
static int find(const int *p, int n, int wanted) {
    for (int i = 0; i < n; i++)
        if (p[i] % 5 == wanted) return i;
    return -1;
}
static void split(int v, int *high, int *low) { *high = v >> 2; *low = v & 3; }
static int *cell(int i) { return &a[2 * i]; }

static void live_counters(int n) {
    int i = -5, j = -6;
    for (i = 0; i < n; i += 2)
        for (j = i; j >= 3; j -= 3) table[i][j] += i - j;
    kept = i + j;
}
static void counter_after_break(int n) {
    int i;
    for (i = 1; n >= i; ++i) { if (a[i] % 7 == 0) break; b[i] = i; }
    kept = i;
}
static void down_size_t(int n) { size_t k; for (k = n; k-- > 0;) a[k] += (int)k; kept = (int)k; }
static void predecrement(int n) { int k = n; while (--k >= 0) a[k] = k; kept = k; }
static void not_equal(int n) { for (unsigned i = 0; i != 3u * n; i += 3) a[i] ^= 1; }
static void unsigned_down(int n) { for (unsigned i = n; i >= 2; i -= 2) a[i] = b[i - 2]; }
static void unsigned_wraps(int n) { for (unsigned i = n; i < 100u; i--) a[i] = 1; }
static void narrow(int n) { unsigned char c; for (c = 250; c != n; c++) bytes[c & 15] += c; kept = c; }
static void narrow_counted(int n) { for (short s = 0; s <= n; s += 2) a[s] = s; }
static void strips(int n) { int i = 0; for (; i + 4 <= n; i += 4) a[i + 3] = b[i]; kept = i; }
static void trailing(int n) { int i = 0; while (i < n) { a[i] = i; i++; b[i] = i; } kept = i; }
static void at_least_once(int n) { int i = 2; do a[i] = -i; while (++i < n); kept = i; }
static void count_down(int n) { int k = n + 1; do a[k] = k; while (--k); }
static void conjunction(int n) { int i; for (i = 0; i < n && a[i] % 9 != 0; i++) b[i] = 0; kept = i; }
static void commas(int n) { for (int i = 0, j = n; i < j; i++, j--) a[i] = a[j]; }
static void moving_start(int n) {
    for (int r = 0, j = 1; r < 2; r++) { int i; for (i = j; i < n; i++) j++; a[r] = i + j; }
}
static void loaded_bound(int n) { a[0] = n; for (int i = 0; i < a[0]; i++) a[i % 3] -= 1; }
static void jumps(int n) {
    for (int i = 0; i < n; i++) {
        if (a[i] & 1) continue;
        if (a[i] & 2) goto other;
        int t = a[i] + 1;
        b[i] = t;
        goto done;
    other:
        t = 9;
        for (int j = 0; j < i; j++) if (j == 4) goto done; else b[j]--;
    done:
        a[i] = t;
    }
}
static void switches(int n) {
    for (int i = 0; i < n; i++) {
        switch (i % 9) {
        case 0: case 4: a[i] = 1; break;
        case 1: a[i] += 2; __attribute__((fallthrough));
        default: a[i] *= 3; break;
        case 5 ... 6: if (b[i] & 1) continue; a[i] = 0;
        }
        b[i] = a[i];
    }
}
static void conversions(int n) {
    _Bool any = 0;
    signed char c = 100;
    for (int i = 0; i < n; i++) {
        any += i & 4;
        c += 50;
        bytes[i] *= 1.5;
        a[i] = (i + BIAS < 1u) + (c >> shift) + '\xfe' + -b[i] / 3 + -b[i] % 3 + !any + (int)sizeof(long) + taps[i % 3];
        x[i] = 0x1.8p1f * i + (float)y[i] / 3 + (1ull << i) + _Generic(c, signed char: 1, default: 2);
    }
    kept = any + c;
}
static void effects(int n) {
    int k = 0;
    for (int i = 0; i < n; i++) {
        if (a[i] & 1 && (b[k++] = i) > 3) total += k;
        a[i] = i & 2 ? (total--, b[i]++) : ({ int t = a[i]; t * t; });
        y[i] = x[i] = b[i] ?: 7;
    }
    kept = k;
}
static void helpers(int n) {
    for (int i = 0; i < n; i++) {
        int high, low;
        split(clamp(b[i], 20, 60), &high, &low);
        *cell(i) = high * find(b, i, low);
        y[i] = dot(x, x + i, 3);
    }
}
static void library(int n) {
    for (int i = 0; i < n; i++) y[i] = sqrt(fabs(x[i])) + fmaxf(i, 2) + abs(BIAS + i) + !!isnan(x[i]) + isinf(-1 / (double)i);
}
static void walk(const double *p, const double *end, double *q) { while (p < end) *q++ = *p++ * 2; }
static void walking(int n) { walk(x, x + n, y); }
static void rows(int n) {
    int *row;
    for (int i = 0; i < n; i++) { row = table[i]; for (int *p = row + 1; p != row + 5; p++) *p += p[-1] + (int)(p - row); }
}
static void variable(int n, int m, int v[][m]) { m = 2; for (int i = 0; i < n; i++) v[i][m] = (int)sizeof v[0]; }
static void variable_rows(int n) { variable(n, 5, (void *)a); }
static void scratch(int n) {
    for (int i = 0; i < n; i++) {
        int w[2][3] = {{i, 2}, {3}}, t[n];
        t[i] = w[0][0] + w[1][0] + w[1][2];
        a[i] = t[i];
    }
}
static void structs(int n) { for (int i = 0; i < n; i++) points[i].y[i & 1] = points[i].x + i; }
static void fields(const struct grid *g, size_t n) {
    for (size_t r = 0; r < n; r++)
        for (int i = 0; i < g->n; i++) g->next->data[i] *= g->scale;
}
static void through(int n) {
    struct grid inner = {0, y, 0, 0}, outer = {4, x, 1.5, &inner};
    fields(n ? &outer : 0, n);
}
static void untyped(const void *data, int n) { for (int i = 0; i < n; i++) a[i] = ((const unsigned char *)data)[i]; }
static void reinterpreted(int n) { untyped(bytes, n); }

static void (*const cases[])(int) = {
    live_counters, counter_after_break, down_size_t, predecrement, not_equal, unsigned_down, unsigned_wraps, narrow,
    narrow_counted, strips, trailing, at_least_once, count_down, conjunction, commas, moving_start, loaded_bound, jumps,
    switches, conversions, effects, helpers, library, walking, rows, variable_rows, scratch, structs, through,
    reinterpreted,
};

int main(void) {
    for (size_t k = 0; k < sizeof cases / sizeof *cases; k++)
        for (int n = 0; n < 15; n += 1 + n) {
            for (int i = 0; i < ROOM; i++)
                points[i].x = x[i] = (a[i] = i * 37 % 101 + 1) * 0.3, y[i] = bytes[i] = b[i] = i * 29 % 83;
            cases[k](2 * n - (n > 0));
        }
    return 0;
}
