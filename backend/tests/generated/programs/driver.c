/* Reads each argument from the file "input" into memory that ends at an inaccessible page, and writes them out again
   after the call, followed by errno. A main function is appended. */
#define _DEFAULT_SOURCE
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { PAGE = 65536 };
static FILE *input;
static char *arguments[64];

static void begin(int count, const size_t *sizes) {
    input = input ? input : fopen("input", "rb");
    for (int at = 0; at < count; at++) {
        size_t room = (sizes[at] / PAGE + 1) * PAGE;
        char *memory = mmap(0, room + PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        mprotect(memory + room, PAGE, PROT_NONE);
        arguments[at] = memory + room - sizes[at];
        if (fread(arguments[at], 1, sizes[at], input) != sizes[at])
            abort();
    }
    errno = EINTR;
}

static void end(int count, const size_t *sizes) {
    int error = errno;
    for (int at = 0; at < count; at++)
        fwrite(arguments[at], 1, sizes[at], stdout);
    putchar(error == EINTR ? '-' : error == EDOM ? 'D' : error == ERANGE ? 'R' : '?');
}
