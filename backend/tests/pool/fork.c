/* The child of a fork gets workers of its own, also when another thread was in the middle of a job. */
#include "probe.h"

static atomic_int stage;

static void fork_and_use_pool(void) {
    int status = -1;
    pid_t child = fork();
    if (child == 0) {
        limit_run_time();
        check_each_index_once(2);
        meet(NULL);
        check_each_index_once(1000);
        exit(0);
    }
    assert(waitpid(child, &status, 0) == child && status == 0);
}

static void hold(int r, void *unused) {
    stage |= 1;
    wait_for(&stage, 2);
}

static void *run_long_job(void *unused) {
    uir_parallel_for(1000, hold, NULL);
    return NULL;
}

int main(void) {
    fork_and_use_pool();
    meet(NULL);
    fork_and_use_pool();

    pthread_t other;
    assert(pthread_create(&other, NULL, run_long_job, NULL) == 0);
    wait_for(&stage, 1);
    fork_and_use_pool();
    stage |= 2;
    pthread_join(other, NULL);
    meet(NULL);
}
