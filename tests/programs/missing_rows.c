/* A check ends the program before the loop reaches rows that do not exist, so no guard may follow them. */
#include "check.h"

void fade(int n, double ***planes, const int *present) {
    for (int z = 0; z < n; z++) { // expect: sequential "a check may fail"
        if (!present[z]) {
            printf("plane %d is missing\n", z);
            exit(0);
        }
        for (int y = 0; y < n; y++)
            for (int x = 0; x < n; x++) // expect: vector-inner
                planes[z][y][x] = planes[z][y][x] / 3 + x;
    }
}

int main(void) {
    int n = hidden(40), present[40] = {0};
    double **planes[40] = {0};
    for (int z = 0; z < n - 1; z++) {
        present[z] = 1;
        planes[z] = calloc(n, sizeof *planes[z]);
        for (int y = 0; y < n; y++)
            planes[z][y] = RANDOM(double, n, 1);
    }
    fade(n, planes, present);
    return 1;
}
