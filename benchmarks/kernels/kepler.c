/* Places bodies on their elliptic orbits, solving Kepler's equation for each by Newton's method. */
#include "bench.h"
#include <math.h>

#define MAX_ITERATIONS 50

struct orbit {
    double axis, eccentricity, mean_anomaly;
    double x, y;
};

static double eccentric_anomaly(double mean, double e) {
    double anomaly = e < 0.8 ? mean : M_PI, step;
    int iterations = 0;
    do {
        step = (anomaly - e * sin(anomaly) - mean) / (1.0 - e * cos(anomaly));
        anomaly -= step;
        if (++iterations > MAX_ITERATIONS) {
            fprintf(stderr, "no convergence for e = %g\n", e);
            exit(1);
        }
    } while (fabs(step) > 1e-12);
    return anomaly;
}

void place(struct orbit *orbits, size_t count) {
    for (struct orbit *o = orbits; o < orbits + count; o++) { // expect: sequential
        double e = o->eccentricity, anomaly = eccentric_anomaly(o->mean_anomaly, e);
        o->x = o->axis * (cos(anomaly) - e);
        o->y = o->axis * sqrt(1.0 - e * e) * sin(anomaly);
    }
}

int main(int argc, char **argv) {
    bench_init(argc, argv);
    size_t count = bench_size(200000, 5003, 50);
    struct orbit *orbits = bench_alloc(count * sizeof *orbits);
    for (size_t i = 0; i < count; i++) {
        orbits[i].axis = 1.0 + 4.0 * bench_random();
        orbits[i].eccentricity = 0.97 * bench_random();
        orbits[i].mean_anomaly = 2.0 * M_PI * bench_random();
    }
    while (bench_repeat(8))
        place(orbits, count);
    bench_digest(orbits, count * sizeof *orbits);
    return bench_report();
}
