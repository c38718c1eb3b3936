/* A host's own uir_parallel_for: serial, and backwards. */
#include <stdio.h>

void uir_parallel_for(int count, void (*body)(int, void *), void *context) {
    fputs("host\n", stderr);
    while (count--)
        body(count, context);
}
