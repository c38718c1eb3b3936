/* Each loop between two markers is a region, whose UIR is the function of the same name in regions.uir. */
#define _GNU_SOURCE
#include <errno.h>
#include <fenv.h>
#include <math.h>
#include <stdio.h>

#define uir_frame )
static int time = 3, uir_ctx = 4, uir_scale_18 = 5;
static double x[1001], y[1001];
static long double wide[1000];

__attribute__((noinline)) static long scale(double *out, const double *in, long count) {
    long i;
    if (count < 0)
        return -1;
    else
        /*<*/for (i = 0; i < count; i++)
            out[i] = FACTOR / in[i];/*>*/
    return i + __LINE__;
}

__attribute__((noinline)) static void mirror(double *data, long count, long room) {
    (void)room;
again:
    /*<*/for (long i = 0; i < count; i++) data[i] += 1;/*>*/
    if (count-- > 999)
        goto again;
}

__attribute__((always_inline)) static inline void power(double *data, long count, double exponent) {
    /*<*/for (long i = 0; i < count; i++) data[i] = pow(data[i], exponent) * exp(exponent);/*>*/
}

__attribute__((noinline)) static void thirds(long double *data, long count) {
    /*<*/for (long i = 0; i < count; i++) data[i] = (i + 1) / 3.0L;/*>*/
}

static void show(const char *label) {
    double sum = 0;
    for (int i = 0; i < 1001; i++)
        sum = sum * 0.99 + x[i] + y[i];
    printf("%s %a\n", label, sum);
    for (int i = 0; i < 1001; i++)
        x[i] = y[i] = i + 0.7;
}

int main(void) {
    show("start");
    printf("%ld %ld\n", scale(0, 0, 0), scale(x, y, 3));
    show("small");
    scale(x + 1, x, 1000);
    show("overlap");
    fesetround(FE_UPWARD);
    scale(x, y, 1000);
    thirds(wide, 1000);
    fesetround(FE_TONEAREST);
    for (int i = 0; i < 1000; i += 37)
        printf("%La\n", wide[i]);
    show("upward");
    y[990] = 0;
    feclearexcept(FE_ALL_EXCEPT);
    scale(x, y, 1000);
    printf("%d\n", fetestexcept(FE_DIVBYZERO) != 0);
    show("infinite");
    feenableexcept(FE_INVALID);
    scale(x, y, 1000);
    fedisableexcept(FE_INVALID);
    errno = EINTR;
    mirror(x, 1000, 1000);
    mirror(y, 900, 1L << 62);
    printf("%d\n", errno == EINTR);
    show("scratch");
    power(x, 1000, 2);
    power(y, 1000, 1.5);
    show("power");
    printf("%s %d %d %d\n", __FILE__, __LINE__, __COUNTER__, time + uir_ctx + uir_scale_18);
}
