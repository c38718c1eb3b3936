/* ---- Thread loops: chunks of iterations, each run in the caller's floating-point environment ---- */

struct uir_v1_fenv {
    unsigned long control_, flags_;
};

#ifdef __x86_64__
/* control_ is MXCSR, with the x87 control word in the high half. The flags of both units are merged, as
   fetestexcept merges them. */
static __inline__ struct uir_v1_fenv uir_v1_get_fenv(void) {
    unsigned sse_;
    unsigned short control_, status_;
    __asm__ __volatile__("stmxcsr %0\n\tfnstcw %1\n\tfnstsw %2"
                         : "=m"(sse_), "=m"(control_), "=m"(status_) : : "memory");
    if (status_ & 0x3f) {
        sse_ |= status_ & 0x3f;
        __asm__ __volatile__("fnclex\n\tldmxcsr %0" : : "m"(sse_) : "memory");
    }
    return (struct uir_v1_fenv){(unsigned long)control_ << 32 | (sse_ & ~0x3fu), sse_ & 0x3f};
}

static __inline__ void uir_v1_write_fenv(struct uir_v1_fenv fenv_) {
    unsigned sse_ = (unsigned)(fenv_.control_ | fenv_.flags_);
    unsigned short control_ = (unsigned short)(fenv_.control_ >> 32);
    __asm__ __volatile__("ldmxcsr %0\n\tfldcw %1" : : "m"(sse_), "m"(control_) : "memory");
}
#else
static __inline__ struct uir_v1_fenv uir_v1_get_fenv(void) {
    struct uir_v1_fenv fenv_;
    __asm__ __volatile__("mrs %0, fpcr\n\tmrs %1, fpsr" : "=r"(fenv_.control_), "=r"(fenv_.flags_) : : "memory");
    return fenv_;
}

static __inline__ void uir_v1_write_fenv(struct uir_v1_fenv fenv_) {
    __asm__ __volatile__("msr fpcr, %0\n\tmsr fpsr, %1" : : "r"(fenv_.control_), "r"(fenv_.flags_) : "memory");
}
#endif

/* Returns the environment that it replaces. Writing one is slow, and seldom needed. */
static __inline__ struct uir_v1_fenv uir_v1_swap_fenv(struct uir_v1_fenv next_) {
    struct uir_v1_fenv last_ = uir_v1_get_fenv();
    if (last_.control_ != next_.control_ || last_.flags_ != next_.flags_)
        uir_v1_write_fenv(next_);
    return last_;
}

/* The first member of every context. */
struct uir_v1_fork {
    long start_, step_;
    unsigned long each_, longer_; /* iterations per chunk, and how many chunks have one more */
    struct uir_v1_fenv fenv_;
    unsigned long raised_;
    int lock_;
};

struct uir_v1_chunk {
    long first_, end_;
    struct uir_v1_fenv own_;
};

/* The trip count of a loop that runs at all. */
static __inline__ unsigned long uir_v1_trips(long start_, long end_, long step_) {
    unsigned long span_ = (unsigned long)end_ - (unsigned long)start_;
    return (step_ > 0 ? (span_ - 1) / (unsigned long)step_ : ~span_ / -(unsigned long)step_) + 1;
}

/* The number of chunks for a loop of work_ nanoseconds, or 0 if the caller is to run it directly. */
static int uir_v1_count_chunks(long start_, long end_, long step_, double work_) {
    const struct uir_v1_settings *settings_ = uir_v1_get_settings();
    if (step_ > 0 ? end_ <= start_ : end_ >= start_)
        return 0;
    unsigned long chunks_ = 48;
    if (!settings_->force) {
        /* A host's own uir_parallel_for may have threads that the settings know nothing of. */
        if (!uir_v1_worth_forking(work_) && !(work_ >= 1e6))
            return 0;
        double each_ = work_ / (4000.0 * settings_->threads);
        chunks_ = (unsigned long)settings_->threads * (each_ >= 16 ? 16 : each_ >= 1 ? (unsigned)each_ : 1);
    }
    unsigned long trips_ = uir_v1_trips(start_, end_, step_);
    return trips_ == 1 && !settings_->force ? 0 : (int)(trips_ < chunks_ ? trips_ : chunks_);
}

static void uir_v1_run_chunks(struct uir_v1_fork *fork_, void (*body_)(int, void *),
                              int chunks_, long start_, long end_, long step_) {
    unsigned long trips_ = uir_v1_trips(start_, end_, step_);
    int *errno_ = uir_libc_errno_location(), before_ = *errno_;
    struct uir_v1_fenv fenv_ = uir_v1_get_fenv();
    *fork_ = (struct uir_v1_fork){start_, step_, trips_ / (unsigned)chunks_, trips_ % (unsigned)chunks_, fenv_, 0, 0};
    UIR_V1_PARALLEL_FOR(chunks_, body_, fork_);
    fenv_.flags_ |= fork_->raised_;
    uir_v1_swap_fenv(fenv_);
    *errno_ = before_;
}

static __inline__ struct uir_v1_chunk uir_v1_begin_chunk(struct uir_v1_fork *fork_, int r_) {
    unsigned long index_ = (unsigned long)r_, longer_ = index_ < fork_->longer_;
    long first_ = fork_->start_ + (long)(index_ * fork_->each_ + (longer_ ? index_ : fork_->longer_)) * fork_->step_;
    long last_ = first_ + (long)(fork_->each_ + longer_ - 1) * fork_->step_;
    return (struct uir_v1_chunk){first_, last_ + (fork_->step_ > 0 ? 1 : -1), uir_v1_swap_fenv(fork_->fenv_)};
}

static __inline__ void uir_v1_end_chunk(struct uir_v1_fork *fork_, struct uir_v1_chunk chunk_) {
    unsigned long raised_ = uir_v1_swap_fenv(chunk_.own_).flags_ & ~fork_->fenv_.flags_;
    if (raised_ & ~__atomic_load_n(&fork_->raised_, __ATOMIC_RELAXED))
        __atomic_fetch_or(&fork_->raised_, raised_, __ATOMIC_RELAXED);
}
