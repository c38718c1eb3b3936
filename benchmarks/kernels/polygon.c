/* Keeps, in their order, the indexes of the points that lie inside a polygon, by the even-odd rule. */
#include "bench.h"
#include <math.h>
#include <stdbool.h>

typedef struct {
    double x, y;
} Point;

static bool contains(const Point *corner, int corners, Point p) {
    bool inside = false;
    Point from = corner[corners - 1];
    for (int k = 0; k < corners; k++) {
        Point to = corner[k];
        if ((from.y <= p.y && p.y < to.y) || (to.y <= p.y && p.y < from.y)) {
            double crossing = from.x + (p.y - from.y) / (to.y - from.y) * (to.x - from.x);
            if (p.x < crossing)
                inside = !inside;
        }
        from = to;
    }
    return inside;
}

size_t select_inside(const Point *restrict points, size_t count, const Point *restrict corner, int corners,
                     unsigned *restrict selected) {
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) // expect: thread, vector-outer
        if (contains(corner, corners, points[i]))
            selected[kept++] = (unsigned)i;
    return kept;
}

int main(int argc, char **argv) {
    bench_init(argc, argv);
    size_t count = bench_size(300000, 5003, 150), kept = 0;
    int corners = bench_size(97, 31, 17);
    Point *points = bench_alloc(count * sizeof *points), *corner = bench_alloc(corners * sizeof *corner);
    unsigned *selected = bench_alloc(count * sizeof *selected);
    for (size_t i = 0; i < count; i++) {
        points[i].x = 2.0 * bench_random() - 1.0;
        points[i].y = 2.0 * bench_random() - 1.0;
    }
    for (int k = 0; k < corners; k++) {
        double radius = 0.5 + 0.5 * bench_random(), angle = 2.0 * M_PI * k / corners;
        corner[k] = (Point){radius * cos(angle), radius * sin(angle)};
    }
    while (bench_repeat(5))
        kept = select_inside(points, count, corner, corners, selected);
    bench_digest(selected, kept * sizeof *selected);
    return bench_report();
}
