/* What is worth a fork follows the state of the workers. Delays cannot fail this test: it retries what they affect. */
#include "probe.h"

static int worth_after(int microseconds, double nanoseconds) {
    meet(NULL);
    if (microseconds)
        usleep(microseconds);
    return uir_v1_worth_forking(nanoseconds);
}

int main(void) {
    assert(!uir_v1_worth_forking(150e3));
    while (!uir_v1_worth_forking(20e3)) {} /* a rapid series adds up */
    usleep(5000);
    assert(!uir_v1_worth_forking(20e3));

    while (!worth_after(0, 6e3)) {}
    assert(!worth_after(0, 4e3));
    assert(!worth_after(5000, 50e3));
    while (!worth_after(5000, 150e3)) {}
}
