/* Under -fopenmp the bodies run on OpenMP's team, and a call inside the user's own team starts no threads. */
#include "probe.h"
#include <omp.h>

static void check_team(int r) { assert(omp_get_num_threads() == uir_v1_get_settings()->threads); }

int main(void) {
#pragma omp parallel num_threads(2)
    check_each_index_once(100);
    assert(threads_in_process() == 2);
    meet(check_team);
}
