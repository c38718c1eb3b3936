/* With no address space left for a stack, thread creation fails: the caller does the work and errno is kept. */
#include "probe.h"
#include <sys/resource.h>

int main(void) {
    struct rlimit before, tight;
    getrlimit(RLIMIT_AS, &before);
    tight = (struct rlimit){8 << 20, before.rlim_max};
    assert(setrlimit(RLIMIT_AS, &tight) == 0);
    errno = EDOM;
    check_each_index_once(100);
    assert(errno == EDOM);
    assert(setrlimit(RLIMIT_AS, &before) == 0);
    assert(threads_in_process() == 1);

    while (threads_in_process() == 1)
        check_each_index_once(100);
}
