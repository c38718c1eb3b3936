/* A region keeps the faster of its two codes, follows a change, and loses little to its trials. The clock is made up. */
#include "../../runtime/trial.c"
#include <assert.h>

static unsigned long now;
static unsigned long read_clock(void) { return now; }

/* The time of many calls, as a multiple of the best possible. */
static double run(struct uir_v1_trial *trial, unsigned long fast, unsigned long original, int calls) {
    unsigned long start = now;
    for (int call = 0; call < calls; call++)
        now += uir_v1_prefers_fast(trial, read_clock) ? fast : original;
    return (double)(now - start) / calls / (fast < original ? fast : original);
}

int main(void) {
    struct uir_v1_trial trial = {0};
    assert(run(&trial, 50000, 1500000, 1000) == 1);
    assert(run(&trial, 50000, 1500000, 2000) < 1.02 && !trial.original_);
    assert(run(&trial, 1000, 1000, 100000) == 1 && !trial.original_);

    trial = (struct uir_v1_trial){0};
    assert(run(&trial, 1500, 1000, 40000) < 1.02 && trial.original_);
    assert(run(&trial, 400, 1000, 2000000) < 1.05 && !trial.original_);
    return 0;
}
