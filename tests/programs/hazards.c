/* Loops that look safer than they are. */
#include "check.h"

/* In a call in place, the inner loop changes its own bound. */
static void bound_in_place(int n, int *out, const int *lengths) {
    for (int i = 0; i < n; i++) // expect: thread, vector-outer
        for (int j = 0; j < lengths[i]; j++)
            out[i] -= 1 + j % 2;
}

/* Each row ends at its match, and so does the memory. */
static int search_in_rows(int n, int m, int **rows) {
    int total = 0;
    for (int i = 0; i < n && total != 77777; i++) {
        int j;
        for (j = 0; j < m; j++)
            if (rows[i][j] == 5000)
                break;
        total += j;
    }
    return total;
}

static void rows_at_fences(void) {
    int *rows[40];
    for (int i = 0; i < 40; i++) {
        int *row = RANDOM(int, 100 + i, 1);
        row[99 + i] = 5000;
        rows[i] = fenced(row, (100 + i) * sizeof *row, 0);
    }
    printf("search_in_rows %d\n", search_in_rows(hidden(40), hidden(1000), rows));
}

/* Only the check reads `limits`, which the loop may change under another name. */
static void checked(int n, int m, int *out, const int *limits, const int *terms) {
    for (int i = 0; i < n; i++) {
        if (limits[i] > 5000) {
            printf("checked stops at %d\n", i);
            exit(0);
        }
        for (int j = 0; j < m; j++)
            out[i + 1] += terms[j] * terms[j];
    }
}

/* The array is private to a branch. */
static void checked_scratch(int n, int m, int *out, const int *terms) {
    for (int i = 0; i < n; i++) {
        if (terms[i] > 0) {
            int own[100];
            own[terms[i] & 63] = i;
            if (own[terms[i] & 63] < 0)
                abort();
        }
        for (int j = 0; j < m; j++)
            out[i] += terms[j] ^ i;
    }
}

int main(void) {
    int n = hidden(300), *whole = RANDOM(int, n, 20), *other = RANDOM(int, n, 20);
    bound_in_place(n, other, whole);
    bound_in_place(n, whole, whole);
    show("bound_in_place", whole, n * sizeof *whole);
    show("bound_in_place", other, n * sizeof *other);
    rows_at_fences();
    checked_scratch(n, n, whole, other);
    show("checked_scratch", whole, n * sizeof *whole);
    int *out = RANDOM(int, n + 1, 1), *limits = RANDOM(int, n + 1, 1);
    checked(n, n, out, limits, other);
    show("checked", out, n * sizeof *out);
    checked(n, n, limits, limits, other);
    return 0;
}
