/* Two threads: even work keeps its place, and the rest of a stalled thread's share is taken from it. */
#include "probe.h"

enum { COUNT = 64 };
static pthread_t caller;
static atomic_int started, finished;
static int by_caller[COUNT];

/* The threads advance in step, which is what even work amounts to. */
static void even(int r, void *unused) {
    by_caller[r] = pthread_equal(pthread_self(), caller);
    wait_for(&started, (started++ | 1) + 1);
}

static void stall(int r, void *stalled) {
    if (r == *(int *)stalled)
        wait_for(&finished, COUNT - COUNT / 2 / 8);
    finished++;
}

int main(void) {
    caller = pthread_self();
    for (int round = 0; round < 3; round++) {
        uir_parallel_for(COUNT, even, NULL);
        for (int r = 0; r < COUNT; r++)
            assert(!by_caller[r] == (r >= COUNT / 2));
    }
    for (int stalled = 0; stalled < COUNT; stalled += COUNT / 2) {
        finished = 0;
        uir_parallel_for(COUNT, stall, &stalled);
        assert(finished == COUNT);
    }
}
