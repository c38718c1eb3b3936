/* Tables of row pointers: separate, shuffled, ragged, nested, in structs, in place, and shared or overlapping. */
#include "check.h"

struct mesh {
    int rows, columns;
    double **from, **to;
};

struct channel {
    float gain;
    float *samples;
    float peak;
};

struct body {
    double position, velocity;
};

void smooth(struct mesh *m) {
    for (int i = 1; i < m->rows - 1; i++)        // expect: thread
        for (int j = 1; j < m->columns - 1; j++) // expect: vector-inner
            m->to[i][j] = 0.25 * (m->from[i - 1][j] + m->from[i + 1][j] + m->from[i][j - 1] + m->from[i][j + 1]);
}

void scale(int rows, int columns, double **in, double **out) {
    for (int i = 0; i < rows; i++) { // expect: thread
        const double *row = in[i];
        for (int j = 0; j < columns; j++) // expect: vector-inner
            if (row[j] > 0)
                out[i][j] = row[j] / 3;
            else
                out[i][j] = 1;
    }
}

/* Row k is one of those that are written. */
void relax(int n, int k, double **d) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) // expect: thread, vector-inner
            d[i][j] = d[i][j] / 2 + d[k][j];
}

void triangle(int n, double **t) {
    for (int i = 0; i < n; i++)      // expect: thread
        for (int j = 0; j <= i; j++) // expect: vector-inner
            t[i][j] = t[i][j] / 7 + i;
}

void running(int rows, int columns, double **a) {
    for (int i = 0; i < rows; i++) // expect: thread, vector-outer
        for (int j = 1; j < columns; j++)
            a[i][j] = a[i][j] / (2 + a[i][j - 1] * a[i][j - 1]);
}

void cube(int n, double ***in, double ***out) {
    for (int z = 1; z < n - 1; z++) // expect: thread
        for (int y = 1; y < n - 1; y++)
            for (int x = 0; x < n; x++) // expect: vector-inner
                out[z][y][x] = in[z - 1][y][x] + in[z + 1][y][x] - in[z][y - 1][x] - in[z][y + 1][x];
}

void scattered(int n, double ***in, double ***out) {
    for (int z = 0; z < n - 9; z++) // expect: sequential "separate blocks of rows"
        for (int x = 0; x < n; x++)
            out[z][0][x] = in[z][0][x] + in[z + 3][2][x] + in[z + 6][5][x] + in[z + 9][9][x];
}

void copy_cube(int n, double ***in, double ***out) {
    for (int z = 0; z < n; z++) // expect: sequential "only copies"
        for (int y = 0; y < n; y++)
            for (int x = 0; x < n; x++)
                out[z][y][x] = in[z][y][x];
}

void amplify(int count, int length, struct channel *c) {
    for (int i = 0; i < count; i++) { // expect: thread
        for (int k = 0; k < length; k++) // expect: vector-inner
            c[i].samples[k] *= c[i].gain;
        c[i].peak = c[i].gain * 2;
    }
}

void move(int count, int steps, struct body **b) {
    for (int i = 0; i < count; i++) // expect: thread, vector-outer
        for (int t = 0; t < steps; t++)
            b[i]->position += b[i]->velocity / (1 + b[i]->position * b[i]->position);
}

/* One table under two names fails the guard of the whole loop, but not those of the nests. */
void twice(struct mesh *m, double **from, int steps) {
    for (int t = 0; t < steps; t++) {
        for (int i = 0; i < m->rows; i++)
            for (int j = 0; j < m->columns; j++)
                m->to[i][j] = from[i][j] / 3;
        for (int i = 0; i < m->rows; i++)
            for (int j = 0; j < m->columns; j++) // expect: thread, vector-inner
                m->from[i][j] = 1 / (2 + m->to[m->rows - 1 - i][j]);
    }
}

/* Rows of their own, in no order of address. A slope of 1 makes each one longer than the one before. */
static double **table(int rows, int columns, int slope) {
    double **a = malloc(sizeof *a * rows + 1);
    for (int k = 0; k < rows; k++) {
        int i = k % 2 ? k / 2 : rows - 1 - k / 2;
        a[i] = RANDOM(double, columns + slope * i, 7.0);
    }
    return a;
}

static void show_rows(const char *label, double **a, int rows, int columns) {
    double sum = 0;
    for (int i = 0; i < rows * columns; i++)
        sum = sum * 0.999 + a[i / columns][i % columns];
    printf("%s %a\n", label, sum);
}

int main(void) {
    for (int n = hidden(0); n < 400; n = 3 * n + 1) {
        struct mesh m = {n, n + 2, table(n, n + 2, 0), table(n, n + 2, 0)};
        smooth(&m);
        twice(&m, m.from, 2);
        scale(n, n + 2, m.to, m.from);
        scale(n, n + 2, m.from, m.from);
        relax(n, n / 2, m.from);
        running(n, n + 2, m.from);
        show_rows("apart", m.from, n, n + 2);
        if (n > 3) {
            m.to[n - 2] = m.from[1];
            smooth(&m);
            scale(n - 1, n + 2, m.from, m.from + 1);
            m.from[n - 1] = m.from[0] + 1;
            running(n, n, m.from);
            scale(n, n, m.from, m.from);
            relax(n, 0, m.from);
            show_rows("shared", m.from, n, n);
        }

        double **t = table(n, 1, 1);
        triangle(n, t);
        show("triangle", n ? t[n - 1] : NULL, n * sizeof **t);

        int side = n % 23;
        double **in[23], **out[23];
        for (int z = 0; z < side; z++)
            in[z] = table(side, side, 0), out[z] = table(side, side, 0);
        copy_cube(side, in, out);
        scattered(side, in, out);
        cube(side, in, out);
        cube(side, out, out);
        show_rows("cube", side ? out[side / 2] : NULL, side, side);

        struct channel *c = malloc(sizeof *c * n + 1);
        struct body **b = malloc(sizeof *b * n + 1);
        for (int i = 0; i < n; i++) {
            c[i] = (struct channel){i % 5 - 1.5f, RANDOM(float, n, 3.0), 0};
            b[i] = RANDOM(double, 2, 9.0);
        }
        amplify(n, n, c);
        move(n, 9, b);
        if (n > 3) {
            c[1].samples = &c[2].gain;
            amplify(n, 1, c);
            b[n - 1] = b[0];
            move(n, 9, b);
            show("channel", c[2].samples, n * sizeof(float));
            show_rows("bodies", (void *)b, n, 1);
        }
    }
    return 0;
}
