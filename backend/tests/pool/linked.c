/* Two outputs in one program share their settings and their workers. */
#include "probe.h"

const void *use_pool(void);

int main(void) {
    meet(NULL);
    assert(use_pool() == uir_v1_get_settings());
    assert(threads_in_process() <= uir_v1_get_settings()->threads);
}
