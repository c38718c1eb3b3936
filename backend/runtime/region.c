/* ---- Regions: the way in, and UIR_TRACE ---- */

extern void *uir_libc_stderr __asm__("stderr");
extern int uir_libc_fprintf(void *, const char *, ...) __asm__("fprintf");
extern int uir_libc_clock_gettime(int, long *) __asm__("clock_gettime");

/* How a call of a region went: fast, or why not. */
enum {
    uir_v1_fast, uir_v1_small, uir_v1_overlap, uir_v1_assumption, uir_v1_traps, uir_v1_constant, uir_v1_memory,
    uir_v1_build, uir_v1_slower, uir_v1_outcomes
};

struct uir_v1_tally {
    unsigned long calls_[uir_v1_outcomes], nanoseconds_;
};

/* Set once it is known that nothing is forced or traced. Then a small call needs no more than this one load. */
static int uir_v1_plain_run;

static __inline__ __attribute__((__always_inline__)) int uir_v1_plain(void) {
    return __atomic_load_n(&uir_v1_plain_run, __ATOMIC_RELAXED);
}

/* The code around a site is laid out for the small call, which alone would notice a spill or a jump. */
#define UIR_V1_OFTEN(condition) __builtin_expect(condition, 1)

static __attribute__((__cold__, __noinline__)) unsigned long uir_v1_clock(void) {
    long time_[2] = {0, 0};
    uir_libc_clock_gettime(1 /* CLOCK_MONOTONIC */, time_);
    return (unsigned long)time_[0] * 1000000000 + (unsigned long)time_[1];
}

/* Returns the time, if it is needed. */
static __inline__ unsigned long uir_v1_enter(void) {
    if (uir_v1_plain())
        return 0;
    const struct uir_v1_settings *settings_ = uir_v1_get_settings();
    if (!settings_->force && !settings_->trace)
        __atomic_store_n(&uir_v1_plain_run, 1, __ATOMIC_RELAXED);
    return settings_->trace ? uir_v1_clock() : 0;
}

/* Returns whether the fast code ran. */
static __inline__ int uir_v1_leave(struct uir_v1_tally *tally_, unsigned long entered_, int outcome_) {
    if (entered_) {
        __atomic_fetch_add(&tally_->calls_[outcome_], 1, __ATOMIC_RELAXED);
        __atomic_fetch_add(&tally_->nanoseconds_, outcome_ ? 0 : uir_v1_clock() - entered_, __ATOMIC_RELAXED);
    }
    return outcome_ == uir_v1_fast;
}

__attribute__((__cold__))
static void uir_v1_report(const char *file_, unsigned line_, const struct uir_v1_tally *tally_) {
    static const char names_[][11] = {"", "small", "overlap", "assumption", "traps", "constant", "memory", "build",
                                      "slower"};
    unsigned long original_ = 0;
    if (!uir_v1_get_settings()->trace)
        return;
    for (int why_ = 1; why_ < uir_v1_outcomes; why_++)
        original_ += tally_->calls_[why_];
    uir_libc_fprintf(uir_libc_stderr, "uir: %s:%u fast=%lu gpu=0 original=%lu", file_, line_,
                     tally_->calls_[uir_v1_fast], original_);
    for (int why_ = 1, named_ = 0; why_ < uir_v1_outcomes; why_++)
        if (tally_->calls_[why_])
            uir_libc_fprintf(uir_libc_stderr, "%s%s:%lu", named_++ ? "," : " why=", names_[why_], tally_->calls_[why_]);
    uir_libc_fprintf(uir_libc_stderr, " seconds=%lu.%06lu\n", tally_->nanoseconds_ / 1000000000,
                     tally_->nanoseconds_ / 1000 % 1000000);
}

/* A pointer of any type that a region changes. Only a change is stored, since another thread may be reading it. */
static __inline__ __attribute__((__always_inline__)) unsigned long uir_v1_get_pointer(const void *at_) {
    unsigned long value_ = 0;
    if (at_)
        __builtin_memcpy(&value_, at_, sizeof value_);
    return value_;
}

static __inline__ __attribute__((__always_inline__)) void uir_v1_set_pointer(void *at_, unsigned long value_) {
    if (uir_v1_get_pointer(at_) != value_)
        __builtin_memcpy(at_, &value_, sizeof value_);
}

/* Around the call at a site, which copies variables that may have no value yet. */
#ifdef __clang__
#define UIR_V1_QUIET _Pragma("GCC diagnostic push") _Pragma("clang diagnostic ignored \"-Weverything\"")
#else
#define UIR_V1_QUIET \
    _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wuninitialized\"") \
    _Pragma("GCC diagnostic ignored \"-Wmaybe-uninitialized\"") _Pragma("GCC diagnostic ignored \"-Woverflow\"") \
    _Pragma("GCC diagnostic ignored \"-Wcast-qual\"") _Pragma("GCC diagnostic ignored \"-Wconversion\"")
#endif
#define UIR_V1_LOUD _Pragma("GCC diagnostic pop")
