/* GNU and C23 forms that the parser does not know, in and around loops that are still taken. */
#include "check.h"

#define MAX(a, b) ({ __auto_type a_ = (a); __auto_type b_ = (b); a_ > b_ ? a_ : b_; })

static const char text[] = R"x(an open brace {, a quote " and
for (;;))x";

static void clamp(int n, float *restrict out, const short *restrict in, unsigned char least) {
    _Static_assert(sizeof(short) == 2);
    const __auto_type third = 1.0f / 3;
    __auto_type wrapped = least;
    switch (n) {
    case 0:
        int unused __attribute__((unused));
        return;
    }
    wrapped += 200;
    for (__auto_type i = 0; i < n; i++) { // expect: thread, vector-inner
        __auto_type narrow = in[i];
        narrow *= 100;
        out[i] = MAX(narrow, wrapped) * third;
    }
}

int main(void) {
    int n = hidden(5003);
    float *out = RANDOM(float, n, 1);
    clamp(n, out, RANDOM(short, n, 1), hidden(77));
    show(text, out, n * sizeof *out);
}
