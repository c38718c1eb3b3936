/* Lennard-Jones forces and potential energy in a periodic box, from full neighbour lists with a cut-off. */
#include "bench.h"

#define MAX_NEIGHBOURS 124

typedef struct {
    double pos[3], force[3];
} Atom;

typedef struct {
    int natoms;
    double box, cutoff, energy;
    Atom *atoms;
    int *nneighbours, **neighbours;
} System;

static inline double nearest_image(double d, double box) {
    if (d > 0.5 * box)
        return d - box;
    if (d < -0.5 * box)
        return d + box;
    return d;
}

void compute_forces(System *sys) {
    const double cutoff2 = sys->cutoff * sys->cutoff;

    sys->energy = 0.0;
    for (int i = 0; i < sys->natoms; i++) { // expect: thread, vector-outer
        Atom *a = &sys->atoms[i];
        const int *list = sys->neighbours[i];
        double f[3] = {0.0, 0.0, 0.0}, energy = 0.0;
        for (int n = 0; n < sys->nneighbours[i]; n++) {
            const Atom *b = &sys->atoms[list[n]];
            double d[3], r2 = 0.0;
            for (int k = 0; k < 3; k++) {
                d[k] = nearest_image(a->pos[k] - b->pos[k], sys->box);
                r2 += d[k] * d[k];
            }
            if (r2 >= cutoff2)
                continue;
            double inv2 = 1.0 / r2, inv6 = inv2 * inv2 * inv2;
            for (int k = 0; k < 3; k++)
                f[k] += 48.0 * inv6 * (inv6 - 0.5) * inv2 * d[k];
            energy += 4.0 * inv6 * (inv6 - 1.0);
        }
        memcpy(a->force, f, sizeof f);
        sys->energy += 0.5 * energy;
    }
}

/* Atoms sit near the sites of a cubic lattice, so all neighbours lie within `reach` sites along each axis. */
static void list_neighbours(System *sys, int i, int side, int reach) {
    sys->neighbours[i] = bench_alloc(MAX_NEIGHBOURS * sizeof(int));
    for (int z = i / side / side - reach; z <= i / side / side + reach; z++)
        for (int y = i / side % side - reach; y <= i / side % side + reach; y++)
            for (int x = i % side - reach; x <= i % side + reach; x++) {
                int j = ((z + side) % side * side + (y + side) % side) * side + (x + side) % side;
                double r2 = 0.0;
                for (int k = 0; k < 3; k++) {
                    double d = nearest_image(sys->atoms[i].pos[k] - sys->atoms[j].pos[k], sys->box);
                    r2 += d * d;
                }
                if (j != i && r2 < 1.25 * sys->cutoff * sys->cutoff)
                    sys->neighbours[i][sys->nneighbours[i]++] = j;
            }
}

int main(int argc, char **argv) {
    bench_init(argc, argv);
    int side = bench_size(26, 11, 4), reach = bench_size(2, 2, 1), n = side * side * side;
    System sys = {.natoms = n, .box = 1.1 * side, .cutoff = 0.5 + reach};
    sys.atoms = bench_alloc(n * sizeof *sys.atoms);
    sys.nneighbours = bench_alloc(n * sizeof *sys.nneighbours);
    sys.neighbours = bench_alloc(n * sizeof *sys.neighbours);
    for (int i = 0; i < n; i++)
        for (int k = 0, site = i; k < 3; k++, site /= side)
            sys.atoms[i].pos[k] = 1.1 * (site % side) + 0.25 * bench_random();
    for (int i = 0; i < n; i++)
        list_neighbours(&sys, i, side, reach);
    while (bench_repeat(40))
        compute_forces(&sys);
    bench_digest(sys.atoms, n * sizeof *sys.atoms);
    bench_digest(&sys.energy, sizeof sys.energy);
    return bench_report();
}
