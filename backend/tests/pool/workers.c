/* Workers start late, have the right stacks, signal masks and affinity, exit when idle, return, and outlive main. */
#include "probe.h"

static pthread_t caller;
static cpu_set_t allowed;

static void inspect(int r) {
    int worker = !pthread_equal(pthread_self(), caller);
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    assert(sigismember(&mask, SIGINT) == worker && sigismember(&mask, SIGRTMIN) == worker);
    assert(!sigismember(&mask, SIGSEGV) && !sigismember(&mask, SIGFPE) && !sigismember(&mask, SIGBUS));
    cpu_set_t own;
    assert(sched_getaffinity(0, sizeof own, &own) == 0 && CPU_EQUAL(&own, &allowed));
    if (worker) {
        volatile char deep[7 << 20];
        for (size_t at = sizeof deep; at; at -= 4096)
            deep[at - 1] = 1;
    }
}

int main(void) {
    caller = pthread_self();
    sched_getaffinity(0, sizeof allowed, &allowed);
    check_each_index_once(1);
    assert(threads_in_process() == 1);
    meet(inspect);
    assert(setgid(getgid()) == 0); /* libc signals every thread for this */
    wait_until_alone();

    /* With one CPU, there is no other to start a worker on. */
    CPU_ZERO(&allowed);
    CPU_SET(sched_getcpu(), &allowed);
    assert(sched_setaffinity(0, sizeof allowed, &allowed) == 0);

    /* Starting the workers again joins the old ones, which must not act on a pending cancellation. */
    pthread_cancel(caller);
    int visits[50] = {0};
    uir_parallel_for(50, count_visit, visits);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
    meet(inspect);
    puts("done");
    pthread_exit(NULL);
}
