/* Every index runs once: at all sizes, nested, from rival threads, across sleeps, and when bodies wait on tickets. */
#include "probe.h"

static void nest(int r, void *unused) { check_each_index_once(r); }

static void *call_repeatedly(void *unused) {
    for (int round = 0; round < 300; round++)
        check_each_index_once(round);
    return NULL;
}

static atomic_int drawn, served;

static void serve_ticket(int r, void *unused) {
    wait_for(&served, drawn++);
    served++;
}

int main(void) {
    uir_parallel_for(-1, NULL, NULL);
    call_repeatedly(NULL);
    check_each_index_once(1000003);
    uir_parallel_for(40, nest, NULL);

    uir_parallel_for(50, serve_ticket, NULL);
    assert(served == 50);

    for (int pause = 0; pause < 600; pause += 20) {
        usleep(pause);
        meet(NULL);
    }

    pthread_t rivals[3];
    for (int k = 0; k < 3; k++)
        assert(pthread_create(&rivals[k], NULL, call_repeatedly, NULL) == 0);
    for (int k = 0; k < 3; k++)
        pthread_join(rivals[k], NULL);
}
