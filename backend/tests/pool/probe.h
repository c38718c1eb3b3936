/* Jobs whose outcome shows what the pool did. The build puts pool.c before this file. A hang ends by SIGALRM. */
#undef NDEBUG
#include <assert.h>
#include <dirent.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

__attribute__((constructor)) static void limit_run_time(void) { alarm(60); }

static inline void count_visit(int r, void *visits) { ((int *)visits)[r]++; }

/* The counts are plain memory, so that ThreadSanitizer checks the ordering of the fork and the join. */
static inline void check_each_index_once(int n) {
    int *visits = calloc(n + 1, sizeof *visits);
    uir_parallel_for(n, count_visit, visits);
    for (int r = 0; r <= n; r++)
        assert(visits[r] == (r < n));
    free(visits);
}

static inline void wait_for(atomic_int *counter, int value) {
    while (atomic_load(counter) < value)
        usleep(50);
}

struct meeting {
    atomic_int arrived;
    void (*visit)(int);
};

static inline void attend(int r, void *context) {
    struct meeting *meeting = context;
    meeting->arrived++;
    wait_for(&meeting->arrived, uir_v1_get_settings()->threads);
    if (meeting->visit)
        meeting->visit(r);
}

/* Returns only if every thread of the pool takes part. Each calls visit, unless it is null. */
static inline void meet(void (*visit)(int)) {
    struct meeting meeting = {0, visit};
    uir_parallel_for(uir_v1_get_settings()->threads, attend, &meeting);
}

static inline int threads_in_process(void) {
    int count = 0;
    DIR *tasks = opendir("/proc/self/task");
    for (struct dirent *entry; (entry = readdir(tasks));)
        count += entry->d_name[0] != '.';
    closedir(tasks);
    return count;
}

static inline void wait_until_alone(void) {
    while (threads_in_process() > 1)
        usleep(1000);
}
