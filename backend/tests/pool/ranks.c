/* However MPI ranks are bound, together they use no more threads than there are CPUs. Prints the thread count. */
#include "probe.h"

int main(void) {
    assert(uir_v1_rank_cpus(16, 16, 4) == 4); /* unbound */
    assert(uir_v1_rank_cpus(16, 16, 5) == 3);
    assert(uir_v1_rank_cpus(16, 16, 32) == 1);
    assert(uir_v1_rank_cpus(8, 16, 2) == 8); /* to sockets */
    assert(uir_v1_rank_cpus(8, 16, 3) == 4);
    assert(uir_v1_rank_cpus(4, 16, 4) == 4); /* to cores of their own */
    assert(uir_v1_rank_cpus(1, 16, 2) == 1);
    assert(uir_v1_rank_cpus(8, 0, 4) == 2); /* the parent's mask is unknown */
    printf("%d", uir_v1_get_settings()->threads);
}
