/* Struct values, small local arrays, and the library's copies. */
#include "check.h"
#include <math.h>
#include <string.h>

typedef struct {
    double re, im;
} Complex;

typedef struct {
    Complex ends[2];
    double weight;
} Segment;

typedef struct {
    int rows, columns;
    double *data;
} Matrix;

static Complex times(Complex a, Complex b) {
    return (Complex){a.re * b.re - a.im * b.im, .im = a.re * b.im + a.im * b.re};
}

static Complex inverse(Complex z) {
    double norm = z.re * z.re + z.im * z.im;
    if (norm < 1)
        return z;
    z.re /= norm;
    z.im /= -norm;
    return z;
}

void iterate(int n, int steps, const Complex *in, Complex *out) {
    for (int i = 0; i < n; i++) { // expect: thread, vector-outer
        Complex z = in[i], c = {.im = 0.5};
        for (int t = 0; t < steps; t++)
            z = z.re > z.im ? inverse(z) : times(z, c);
        out[i] = z;
    }
}

void reverse(int n, Segment *s) {
    for (int i = 0; i < n; i++) { // expect: thread, vector-inner
        Segment old = s[i], new = {{old.ends[1]}, old.weight / 3};
        for (int k = 0; k < 2; k++)
            new.ends[k] = inverse(times(old.ends[1 - k], inverse(new.ends[0])));
        s[i] = new;
    }
}

static double *element(Matrix m, int i, int j) {
    if (j >= m.columns)
        return m.data + i * m.columns + m.columns - 1;
    return m.data + i * m.columns + j;
}

void shift(Matrix from, Matrix to) {
    for (int i = 0; i < to.rows; i++)        // expect: thread
        for (int j = 0; j < to.columns; j++) // expect: vector-inner
            to.data[i * to.columns + j] = 1 / *element(from, i, j + 1);
}

static void cross(const double *a, const double *b, double *c) {
    for (int k = 0; k < 3; k++)
        *c++ = a[(k + 1) % 3] * b[(k + 2) % 3] - a[(k + 2) % 3] * b[(k + 1) % 3];
}

/* The arrays are the function's, and one is read afterwards. */
double normals(int n, const double *points, double *out) {
    double edge[2][3], normal[3] = {1, 2, 3};
    for (int i = 0; i < n - 2; i++) { // expect: thread, vector-inner
        for (int e = 0; e < 2; e++)
            for (int k = 0; k < 3; k++)
                edge[e][k] = points[3 * (i + e + 1) + k] / (2 + points[3 * i + k]);
        cross(edge[0], edge[1], normal);
        memcpy(out + 3 * i, normal, sizeof normal);
    }
    return normal[1];
}

/* Here a pointer reaches the array. */
double exposed(int n, const double *x, double *y) {
    double pair[2] = {1, 2};
    const double *scale = n % 2 ? pair : x;
    for (int i = 0; i < n; i++) {
        pair[0] = x[i] / *scale;
        y[i] = pair[0] / 3;
    }
    return pair[0];
}

void rows(int n, int m, size_t bytes, const float *in, float *out, int *marks) {
    for (int i = 0; i < n; i++) { // expect: thread
        memset(out + i * m, 0, m * sizeof *out);
        memset(marks + i * m, 0xfe, sizeof(int) * m);
        memcpy(out + i * m, in + i * m, bytes);
        for (int j = 0; j < m; j++)
            out[i * m + j] /= 3 + in[i * m + j] * in[i * m + j];
    }
}

void delay(int channels, int length, const float *in, float *out) {
    for (int c = 0; c < channels; c++) { // expect: thread, vector-outer
        float line[3];
        memset(line, 0, sizeof line);
        for (int t = 0; t < length; t++) {
            memmove(line + 1, line, 2 * sizeof *line);
            line[0] = in[t * channels + c] + line[1] / 2 - line[2] / 3;
        }
        out[c] = line[0];
    }
}

static const int down[8] = {-1, -1, -1, 0, 0, 1, 1, 1}, across[8] = {-1, 0, 1, -1, 1, -1, 0, 1};
static const signed char signs[2][3] = {{1, -1}, {-1, 2, 1}};

static float series(float x) {
    static const float terms[3] = {0.25f, 0.5f};
    float sum = 0;
    for (int k = 0; k < 3; k++)
        sum = sum * x + terms[k];
    return sum;
}

void neighbours(int n, const float *in, int *out) {
    for (int y = 1; y < n - 1; y++)       // expect: thread
        for (int x = 1; x < n - 1; x++) { // expect: vector-inner
            float sum = 0;
            for (int k = 0; k < 8; k++)
                sum += signs[k % 2][k % 3] * in[(y + down[k]) * n + x + across[k]];
            out[y * n + x] = lrintf(series(sum)) + lround(sum / 2.0) + __builtin_popcount(out[y * n + x]) +
                             __builtin_popcountll(out[y * n + x]);
        }
}

int main(void) {
    for (int n = hidden(0); n < 200; n = 3 * n + 1) {
        Complex *z = RANDOM(double, 2 * n + 2, 300.0), *w = RANDOM(double, 2 * n, 1);
        iterate(n, 5, z, w);
        iterate(n, 4, w, w);
        iterate(n, 3, z, z + 1);
        show("w", w, n * sizeof *w);
        show("z", z, n * sizeof *z);

        Segment *s = RANDOM(double, 5 * n, 300.0);
        reverse(n, s);
        show("s", s, n * sizeof *s);

        double *a = RANDOM(double, n * n + 3 * n, 7.0), *b = RANDOM(double, n * n + 3 * n, 7.0);
        shift((Matrix){n, n, a}, (Matrix){n, n, b});
        shift((Matrix){n, n, b}, (Matrix){n, n, b + n / 2});
        printf("%a\n", normals(n, a, b));
        printf("%a\n", normals(n, b, b + n));
        printf("%a\n", exposed(n, a, b));
        show("b", b, (n * n + 3 * n) * sizeof *b);

        float *x = RANDOM(float, n * n, 7.0), *y = RANDOM(float, n * n, 7.0);
        int *marks = RANDOM(int, n * n, 1);
        for (int odd = 0; odd < 2; odd++) {
            rows(n, n, n / 2 * sizeof *x + odd, x, y, marks);
            show("y", y, n * n * sizeof *y);
        }
        neighbours(n, x, marks);
        delay(n, n, x, y);
        show("y", y, n * sizeof *y);
        show("marks", marks, n * n * sizeof *marks);
    }
    return 0;
}
