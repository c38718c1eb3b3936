/* Inputs and digests for the programs in this folder. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* A value that no compiler can know before run time. */
static inline int hidden(int value) {
    volatile int copy = value;
    return copy;
}

/* The same sequence on every run. */
static inline unsigned next_random(void) {
    static unsigned long long state = 1;
    state = state * 6364136223846793005ull + 1442695040888963407ull;
    return (unsigned)(state >> 33);
}

/* A new array of `count` elements from -1000 to 1000, divided by `divisor`. */
#define RANDOM(type, count, divisor)                                                                                   \
    __extension__({                                                                                                    \
        type *array_ = calloc(sizeof(type) * (count) + 1, 1);                                                          \
        for (int k_ = 0; k_ < (count); k_++)                                                                           \
            array_[k_] = (type)(((int)(next_random() % 2001) - 1000) / (divisor));                                     \
        (void *)array_;                                                                                                \
    })

static inline void show(const char *label, const void *data, size_t bytes) {
    unsigned long long hash = 14695981039346656037ull;
    for (size_t i = 0; i < bytes; i++)
        hash = (hash ^ ((const unsigned char *)data)[i]) * 1099511628211ull;
    printf("%s %016llx\n", label, hash);
}

/* A copy of `bytes` bytes that ends where memory does, or with `at_start` begins there. */
static inline void *fenced(const void *data, size_t bytes, int at_start) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE), room = (bytes + page - 1) / page * page;
    char *all = mmap(NULL, room + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (all == MAP_FAILED || mprotect(all + page, room, PROT_READ | PROT_WRITE))
        abort();
    return memcpy(all + page + (at_start ? 0 : room - bytes), data, bytes);
}

/* `RANDOM`, against a guard page: before it if `count` is a multiple of 3, else after it. */
#define FENCED(type, count, divisor) fenced(RANDOM(type, count, divisor), sizeof(type) * (count), (count) % 3 == 0)
