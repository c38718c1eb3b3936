/* Casts a ray per pixel at a list of spheres, and shades the nearest hit unless another sphere shadows it. */
#include "bench.h"
#include <math.h>

typedef struct {
    float x, y, z;
} Vec;

typedef struct {
    Vec centre;
    float radius, albedo;
} Sphere;

typedef struct {
    const Sphere *spheres;
    int count;
    Vec light;
} Scene;

static Vec sub(Vec a, Vec b) { return (Vec){a.x - b.x, a.y - b.y, a.z - b.z}; }
static Vec scale(Vec a, float s) { return (Vec){a.x * s, a.y * s, a.z * s}; }
static float dot(Vec a, Vec b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
static Vec unit(Vec a) { return scale(a, 1.0f / sqrtf(dot(a, a))); }

static int intersect(const Sphere *s, Vec origin, Vec dir, float *t) {
    Vec to = sub(s->centre, origin);
    float along = dot(to, dir);
    if (along < 0.0f)
        return 0;
    float disc = along * along - dot(to, to) + s->radius * s->radius;
    if (disc < 0.0f)
        return 0;
    *t = along - sqrtf(disc);
    return *t > 1e-3f;
}

static int in_shadow(const Scene *scene, Vec point) {
    float t;
    for (int i = 0; i < scene->count; i++)
        if (intersect(&scene->spheres[i], point, scene->light, &t))
            return 1;
    return 0;
}

void render(const Scene *scene, int width, int height, float *image) {
    const Vec eye = {0.0f, 0.0f, 0.0f};
#pragma omp parallel for schedule(dynamic)
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++) { // expect: thread, vector-outer
            Vec dir = unit((Vec){(float)x / width - 0.5f, (float)y / height - 0.5f, 1.0f});
            float t, nearest = INFINITY;
            int hit = -1;
            for (int i = 0; i < scene->count; i++)
                if (intersect(&scene->spheres[i], eye, dir, &t) && t < nearest) {
                    nearest = t;
                    hit = i;
                }
            if (hit < 0) {
                image[y * width + x] = 0.0f;
                continue;
            }
            Vec point = scale(dir, nearest), normal = unit(sub(point, scene->spheres[hit].centre));
            float lit = dot(normal, scene->light);
            if (lit < 0.0f || in_shadow(scene, point))
                lit = 0.0f;
            image[y * width + x] = scene->spheres[hit].albedo * (0.1f + lit);
        }
}

int main(int argc, char **argv) {
    bench_init(argc, argv);
    int width = bench_size(1280, 131, 24), height = bench_size(960, 97, 10), count = bench_size(64, 23, 8);
    Sphere *spheres = bench_alloc(count * sizeof *spheres);
    float *r = bench_floats(5 * count), *image = bench_alloc(width * height * sizeof *image);
    for (int i = 0; i < count; i++, r += 5)
        spheres[i] = (Sphere){{10 * r[0] - 5, 10 * r[1] - 5, 8 + 6 * r[2]}, 0.3f + 0.7f * r[3], r[4]};
    Scene scene = {spheres, count, {0.48f, 0.6f, -0.64f}};
    while (bench_repeat(2))
        render(&scene, width, height, image);
    bench_digest(image, width * height * sizeof *image);
    return bench_report();
}
