/* Prints the settings as the earliest constructor sees them. It is confined to one CPU, so the default is 1 thread. */
#include "probe.h"
#include <sched.h>

__attribute__((constructor(101))) static void print_settings(void) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    assert(sched_setaffinity(0, sizeof one, &one) == 0);
    if (getenv("CLEAR"))
        clearenv();
    errno = EDOM;
    const struct uir_v1_settings *settings = uir_v1_get_settings();
    assert(errno == EDOM);
    printf("threads=%d force=%d trace=%d forks=%d%d", settings->threads, settings->force, settings->trace,
           uir_v1_worth_forking(100), uir_v1_worth_forking(1e30));
}

int main(int argc, char **argv) {
    int isa = 0, cap = argc > 1 ? atoi(argv[1]) : 2;
#ifdef __x86_64__
    isa = !!__builtin_cpu_supports("avx2") + (__builtin_cpu_supports("avx512vl") &&
          __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw"));
#endif
    assert(uir_v1_get_settings()->isa == (isa < cap ? isa : cap));
}
