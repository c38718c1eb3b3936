/* A second output, to link or to load. */
#include "probe.h"

const void *use_pool(void) {
    meet(NULL);
    return uir_v1_get_settings();
}
