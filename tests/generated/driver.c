/* Calls generated kernels, and prints a line for each whose translation differs from its original.

   The kernels are linked three times: `watched` is built with sanitizer hooks that are defined here, `original` is the
   reference, and `translated` is under test. A call counts only if the watched build finishes soon, stays within its
   arrays, does nothing undefined and agrees with the reference. That run also finds the bytes that the call touches,
   so that each array can then end, or start, at a page that faults. */
#define _GNU_SOURCE
#include "kernel.h"
#include <errno.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

extern const struct kernel watched[], original[], translated[];

enum { CALLS = 20, ATTEMPTS = 60, PATIENCE_SECONDS = 60 };
/* The basic blocks that a call may run. The first attempts are large enough for several tiles. */
enum { MOST_BLOCKS = 150000, MOST_BLOCKS_IF_LARGE = 2500000, LARGE_ATTEMPTS = 5 };
/* An array is an arena between gaps that fault. Bytes within MARGIN of those touched are compared too. */
enum { ARENA = 1 << 23, GAP = 1 << 16, MARGIN = 256, TABLE_ROWS = 1024 };

struct call {
    long sizes[SIZES];
    /* Array r starts `shift` elements into the arena of array `home`. */
    int home[ARRAYS], shift[ARRAYS];
    int extreme, at_start, rows, error;
    long most_blocks;
    /* Per arena: the bytes touched, relative to its first array, and the window on them before and after the call. */
    long low[ARRAYS], high[ARRAYS];
    char *before[ARRAYS], *expected[ARRAYS];
};

static char *arenas;
static const char *types;
static struct call *watching;
static const struct call *running;
static long blocks;
static sigjmp_buf rejected;

static char *arena(int r) { return arenas + GAP + r * (long)(ARENA + GAP); }

static unsigned long scrambled(unsigned long x) {
    x = (x ^ x >> 31) * 0x9e3779b97f4a7c15ul;
    x = (x ^ x >> 29) * 0xd6e8feb86659fd93ul;
    return x ^ x >> 32;
}

static unsigned long draws;
static long below(long count) { return scrambled(++draws) % count; }

static long width(int r) {
#define WIDTH(letter, type) types[r] == *#letter ? (long)sizeof(type) :
    return TYPES(WIDTH) 0;
}

static long double initial(const struct call *call, int r, long index) {
    static const double odd[] = {NAN, INFINITY, -INFINITY, -0.0, 0.0, 1e30, -1e-40, 800};
    unsigned long bits = scrambled(index * ARRAYS + r + call->sizes[0] * 1000003), rest = bits >> 8;
    if (types[r] == 'w') /* An index, which now and then is far outside any array. */
        return call->extreme && bits % 8 == 0 ? 1 << 28 : (long)(rest % 40);
    if (strchr("fdg", types[r]))
        return call->extreme && bits % 16 == 0 ? odd[rest % 8] : ((long)(rest % 2001) - 800) / 700.0L;
    return call->extreme && !strchr("il", types[r]) ? (long)bits : (long)(rest % 19) - 7;
}

/* Gives the elements from byte `low` to byte `high` their values before the call. */
static void fill(const struct call *call, int r, char *origin, long low, long high) {
#define FILL(letter, type)                                                                                             \
    if (types[r] == *#letter)                                                                                          \
        for (long at = low / (long)sizeof(type); at < high / (long)sizeof(type); at++)                                 \
            ((type *)origin)[at] = (type)0.5 == 0.5 ? (type)initial(call, r, at) : (type)(long)initial(call, r, at);
    TYPES(FILL)
}

static long double element(int r, const char *at) {
#define ELEMENT(letter, type) types[r] == *#letter ? (long double)*(const type *)at :
    return TYPES(ELEMENT) 0;
}

/* The first of `bytes` at which two runs differ, or -1. */
static long difference(int r, const char *a, const char *b, long bytes) {
    for (long at = memcmp(a, b, bytes) ? 0 : bytes; at < bytes; at += width(r)) {
        long double x = element(r, a + at), y = element(r, b + at);
        if (!(isnan(x) && isnan(y)) && (x != y || !signbit(x) != !signbit(y)))
            return at;
    }
    return -1;
}

static void reject(int signal) { siglongjmp(rejected, signal); }

void __sanitizer_cov_trace_pc(void) {
    if (++blocks > watching->most_blocks)
        reject(SIGXCPU);
}

static char *middle(int r) { return arena(r) + ARENA / 2; }

static void touch(char *at, long bytes) {
    if (at < arenas || at >= arena(ARRAYS))
        return; /* A local variable, or a wild address that is about to fault. */
    int r = (at - arenas) / (ARENA + GAP);
    long from = at - middle(r), to = from + bytes, *low = &watching->low[r], *high = &watching->high[r];
    if (labs(from) > ARENA / 4)
        reject(SIGSEGV);
    if (*low == *high)
        *low = *high = from;
    fill(watching, r, middle(r), from, *low);
    fill(watching, r, middle(r), *high, to);
    *low = MIN(*low, from), *high = MAX(*high, to);
}

#define HOOKS(bytes)                                                                                                   \
    void __asan_load##bytes##_noabort(char *at) { touch(at, bytes); }                                                  \
    void __asan_store##bytes##_noabort(char *at) { touch(at, bytes); }
HOOKS(1) HOOKS(2) HOOKS(4) HOOKS(8) HOOKS(16)
void __asan_storeN_noabort(char *at, long bytes) { touch(at, bytes); }

/* Each table is an arena too. Its rows are in order, in swapped pairs, or with one of them twice. */
void *table(int array, void *first, long bytes) {
    char **rows = (char **)arena(ARRAYS + array) + 8;
    for (long row = -8; row < TABLE_ROWS; row++)
        rows[row] = (char *)first + bytes * (running->rows == 1 ? row ^ 1 : running->rows == 2 && row == 5 ? 2 : row);
    return rows;
}

/* Returns the `errno` that the kernel leaves. */
static int invoke(const struct kernel *kernel, const struct call *call, char *const *origins) {
    void *arrays[ARRAYS];
    for (int r = 0; r < ARRAYS; r++)
        arrays[r] = origins[call->home[r]] + call->shift[r] * width(r);
    errno = 0, running = call;
    kernel->call(call->sizes, arrays);
    return errno;
}

/* The bytes that are compared: those touched, and a margin on the side away from the gap. */
struct window {
    char *origin;
    long low, bytes;
};

static struct window window(const struct call *call, int r) {
    long low = call->low[r], high = call->high[r];
    return call->at_start ? (struct window){arena(r) - low, low, high - low + MARGIN}
                          : (struct window){arena(r) + ARENA - high, low - MARGIN, high - low + MARGIN};
}

static int invoke_at_gaps(const struct kernel *kernel, const struct call *call) {
    char *origins[ARRAYS];
    for (int r = 0; r < ARRAYS; r++) {
        struct window w = window(call, r);
        memcpy((origins[r] = w.origin) + w.low, call->before[r], w.bytes);
    }
    return invoke(kernel, call, origins);
}

static void draw(struct call *call, int apart, int attempt) {
    static const int sizes[] = {0, 1, 2, 3, 5, 6, 7, 8, 9, 12, 15, 16, 17, 31, 32, 33, 47, 48, 49, 63, 64, 65, 131, 257};
    static const int large[][3] = {{97, 98, 50},  {110, 20, 101}, {145, 33, 9}, {35, 530, 12}, {150, 150, 11}, {20, 35, 520},
                                   {7000, 3, 20}, {17000, 2, 3},  {70, 260, 6}, {700, 9, 150}, {50, 65, 260},  {513, 513, 2}};
    static const int shifts[] = {0, 0, 0, 0, 0, 0, 0, 1, -1, 2, 7, -16, 64, 150};
    int is_large = attempt < LARGE_ATTEMPTS;
    *call = (struct call){.extreme = below(3) == 0, .at_start = below(3) == 0, .rows = below(5)};
    call->most_blocks = is_large ? MOST_BLOCKS_IF_LARGE : MOST_BLOCKS;
    long *s = call->sizes, choices = attempt % 3 ? sizeof sizes / sizeof *sizes : 15;
    const int *together = large[below(sizeof large / sizeof *large)];
    for (int d = 0; d < 3; d++)
        s[d] = is_large ? together[d] - below(3) : d && below(4) == 0 ? s[d - 1] : sizes[below(choices)];
    s[3] = below(4) ? below(5) : below(24) - 4;
    s[4] = is_large || below(4) ? MAX(s[0] < 600 ? s[0] : 0, MAX(s[1], s[2])) + below(6) : s[below(3)] - below(2);
    s[4] = MAX(s[4], 1);
    for (int r = 0, overlap = !apart && !is_large && below(2); r < ARRAYS; r++) {
        int shares = overlap && r && types[r] == types[r - 1] && below(2);
        call->home[r] = shares ? call->home[r - 1 - below(r > 1 && types[r] == types[r - 2] ? 2 : 1)] : r;
        call->shift[r] = !shares ? 0 : below(4) ? shifts[below(sizeof shifts / sizeof *shifts)] : s[below(3)] - below(2);
    }
}

/* Runs a call of kernel `k` watched and as the reference. Returns whether it counts. */
static int rehearse(int k, struct call *call) {
    char *origins[ARRAYS];
    for (int r = 0; r < ARRAYS; r++)
        origins[r] = middle(r);
    if (sigsetjmp(rejected, 1))
        return 0;
    watching = call, blocks = 0;
    call->error = invoke(&watched[k], call, origins);
    for (int r = 0; r < ARRAYS; r++) {
        struct window w = window(call, r);
        fill(call, r, (call->before[r] = malloc(w.bytes)) - w.low, w.low, w.low + w.bytes);
    }
    int agree = invoke_at_gaps(&original[k], call) == call->error;
    for (int r = 0; r < ARRAYS && agree; r++) {
        struct window w = window(call, r);
        long low = call->low[r];
        agree = difference(r, origins[r] + low, w.origin + low, call->high[r] - low) < 0;
        call->expected[r] = memcpy(malloc(w.bytes), w.origin + w.low, w.bytes);
    }
    return agree;
}

static char situation[300];

static void fail(const char *what) {
    printf("fault %s: %s\n", situation, what);
    exit(1);
}

static void crash(int signal) { fail(strsignal(signal)); }

static void on_faults(void (*handler)(int)) {
    static const int signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGTRAP, SIGFPE, SIGABRT, SIGALRM};
    for (unsigned i = 0; i < sizeof signals / sizeof *signals; i++)
        signal(signals[i], handler);
}

static void check(int k, const struct call *call) {
    const long *s = call->sizes;
    char what[200];
    int length = sprintf(situation, "%s with UIR_ISA=%s UIR_NUM_THREADS=%s n=%ld m=%ld p=%ld k=%ld ld=%ld extreme=%d rows=%d",
                         original[k].name, getenv("UIR_ISA"), getenv("UIR_NUM_THREADS"), s[0], s[1], s[2], s[3], s[4],
                         call->extreme, call->rows);
    for (int r = 0; r < ARRAYS; r++)
        if (call->home[r] != r)
            length += sprintf(situation + length, " #%d=#%d%+d", r, call->home[r], call->shift[r]);
    int error = invoke_at_gaps(&translated[k], call);
    for (int r = 0; r < ARRAYS; r++) {
        struct window w = window(call, r);
        long at = difference(r, call->expected[r], w.origin + w.low, w.bytes);
        if (at >= 0) {
            sprintf(what, "element %ld of array #%d is %.20Lg, not %.20Lg", (w.low + at) / width(r), r,
                    element(r, w.origin + w.low + at), element(r, call->expected[r] + at));
            fail(what);
        }
    }
    if (error != call->error)
        fail("errno differs");
}

/* The settings are read once, so each gets a process of its own. */
static int passes(int k, const struct call *calls, int count, const char *isa, const char *threads) {
    int status;
    fflush(stdout);
    if (fork() == 0) {
        setenv("UIR_ISA", isa, 1), setenv("UIR_NUM_THREADS", threads, 1);
        on_faults(crash);
        alarm(PATIENCE_SECONDS);
        for (int c = 0; c < count; c++)
            check(k, &calls[c]);
        exit(0);
    }
    wait(&status);
    if (!WIFEXITED(status))
        printf("fault %s: %s\n", original[k].name, strsignal(WTERMSIG(status)));
    return status == 0;
}

int main(void) {
    static const char *const isas[] = {"baseline", "avx2", "avx512"}, *const threads[] = {"1", "2", "7"};
    arenas = mmap(0, 2 * ARRAYS * (long)(ARENA + GAP) + GAP, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int r = 0; r < 2 * ARRAYS; r++)
        if (mprotect(arena(r), ARENA, PROT_READ | PROT_WRITE))
            return perror("cannot map the arrays"), 1;
    on_faults(reject);
    for (int k = 0; original[k].name; k++) {
        struct call calls[CALLS];
        int count = 0;
        types = original[k].types, draws = 0;
        for (const char *letter = original[k].name; *letter; letter++)
            draws = scrambled(draws + *letter);
        for (int attempt = 0; attempt < ATTEMPTS && count < CALLS; attempt++) {
            draw(&calls[count], original[k].apart, attempt);
            count += rehearse(k, &calls[count]);
        }
        printf("calls %s %d\n", original[k].name, count);
        /* Every instruction set runs alone and with threads. */
        for (int n = 0; n < 6 && passes(k, calls, count, isas[n / 2], threads[n % 2 * (1 + (k + n / 2) % 2)]);)
            n++;
        for (int c = 0; c < count; c++)
            for (int r = 0; r < ARRAYS; r++)
                free(calls[c].before[r]), free(calls[c].expected[r]);
    }
    return 0;
}
