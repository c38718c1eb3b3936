/* The uirc-c thread pool: the default uir_parallel_for, the run-time settings and the test of whether a fork pays.
   This text precedes the user's, so it includes no header and defines no macro, and its local names end in an
   underscore to stay clear of -D. */

/* ---- The system ---- */

/* A user's static function would capture a label of the same name, so only reserved names are taken from libc. */
extern char **uir_libc_environ __asm__("__environ");
extern int *uir_libc_errno_location(void) __asm__("__errno_location");
extern int uir_libc_pthread_atfork(void (*)(void), void (*)(void), void (*)(void)) __asm__("pthread_atfork");
extern int uir_libc_pthread_attr_destroy(void *) __asm__("pthread_attr_destroy");
extern int uir_libc_pthread_attr_init(void *) __asm__("pthread_attr_init");
extern int uir_libc_pthread_attr_setaffinity_np(void *, unsigned long, const void *)
    __asm__("pthread_attr_setaffinity_np") __attribute__((__weak__));
extern int uir_libc_pthread_attr_setstacksize(void *, unsigned long) __asm__("pthread_attr_setstacksize");
extern int uir_libc_pthread_create(unsigned long *, const void *, void *(*)(void *), void *) __asm__("pthread_create");
extern int uir_libc_pthread_join(unsigned long, void **) __asm__("pthread_join");
extern int uir_libc_pthread_setcancelstate(int, int *) __asm__("pthread_setcancelstate");
extern int uir_libc_pthread_sigmask(int, const void *, void *) __asm__("pthread_sigmask");
#ifdef _OPENMP
extern int uir_libc_omp_get_max_threads(void) __asm__("omp_get_max_threads");
extern int uir_libc_omp_get_num_procs(void) __asm__("omp_get_num_procs");
extern int uir_libc_omp_get_thread_num(void) __asm__("omp_get_thread_num");
extern int uir_libc_omp_in_parallel(void) __asm__("omp_in_parallel");
#endif

#if defined __linux__ && defined __x86_64__ && defined __LP64__
enum {
    uir_v1_sys_read = 0, uir_v1_sys_close = 3, uir_v1_sys_yield = 24, uir_v1_sys_getrlimit = 97,
    uir_v1_sys_futex = 202, uir_v1_sys_setaffinity = 203, uir_v1_sys_getaffinity = 204, uir_v1_sys_openat = 257,
    uir_v1_sys_getcpu = 309, uir_v1_sys_getppid = 110
};

/* Returns a negative error number on failure, and leaves errno alone. */
static __inline__ long uir_v1_syscall(long number_, long a_, long b_, long c_, long d_) {
    register long fourth_ __asm__("r10") = d_;
    __asm__ __volatile__("syscall" : "+a"(number_) : "D"(a_), "S"(b_), "d"(c_), "r"(fourth_) : "rcx", "r11", "memory");
    return number_;
}

/* Roughly nanoseconds: the counter runs at 2 to 4 GHz, and only spin times and thresholds depend on it. */
static __inline__ unsigned long uir_v1_now(void) { return (unsigned long)__builtin_ia32_rdtsc() / 3; }

static __inline__ void uir_v1_pause(void) { __builtin_ia32_pause(); }

static int uir_v1_widest_isa(void) {
    unsigned a_, b_, c_, d_, saved_;
    __asm__("cpuid" : "=a"(a_), "=b"(b_), "=c"(c_), "=d"(d_) : "a"(1), "c"(0));
    if ((c_ & 0x18001000) != 0x18001000) /* FMA, XGETBV and AVX; XSAVE implies leaf 13, so leaf 7 exists */
        return 0;
    __asm__ __volatile__("xgetbv" : "=a"(saved_), "=d"(d_) : "c"(0));
    __asm__("cpuid" : "=a"(a_), "=b"(b_), "=c"(c_), "=d"(d_) : "a"(7), "c"(0));
    if ((saved_ & 6) != 6 || !(b_ & 32))
        return 0;
    return (saved_ & 0xe0) == 0xe0 && (b_ & 0xc0030000) == 0xc0030000 ? 2 : 1; /* F, DQ, BW and VL */
}
#elif defined __linux__ && defined __aarch64__ && defined __LP64__
enum {
    uir_v1_sys_openat = 56, uir_v1_sys_close = 57, uir_v1_sys_read = 63, uir_v1_sys_futex = 98,
    uir_v1_sys_setaffinity = 122, uir_v1_sys_getaffinity = 123, uir_v1_sys_yield = 124, uir_v1_sys_getrlimit = 163,
    uir_v1_sys_getcpu = 168, uir_v1_sys_getppid = 173
};

static __inline__ long uir_v1_syscall(long number_, long a_, long b_, long c_, long d_) {
    register long x8_ __asm__("x8") = number_, x0_ __asm__("x0") = a_, x1_ __asm__("x1") = b_;
    register long x2_ __asm__("x2") = c_, x3_ __asm__("x3") = d_;
    __asm__ __volatile__("svc 0" : "+r"(x0_) : "r"(x8_), "r"(x1_), "r"(x2_), "r"(x3_) : "memory");
    return x0_;
}

static __inline__ unsigned long uir_v1_now(void) {
    unsigned long ticks_, hertz_;
    __asm__ __volatile__("mrs %0, cntvct_el0\n\tmrs %1, cntfrq_el0" : "=r"(ticks_), "=r"(hertz_));
    return hertz_ && hertz_ < 1000000000 ? ticks_ * (1000000000 / hertz_) : ticks_;
}

static __inline__ void uir_v1_pause(void) { __asm__ __volatile__("isb"); }

static int uir_v1_widest_isa(void) { return 0; }
#else
#error "the output of uirc-c needs Linux on x86-64 or AArch64"
#endif

/* Sleeps while *word_ is expected_, for ever if nanoseconds_ is 0. Returns whether the time ran out. */
static int uir_v1_futex_wait(unsigned *word_, unsigned expected_, long nanoseconds_) {
    long limit_[2] = {0, nanoseconds_};
    return uir_v1_syscall(uir_v1_sys_futex, (long)word_, 128, expected_, nanoseconds_ ? (long)limit_ : 0) == -110;
}

static void uir_v1_futex_wake(unsigned *word_) { uir_v1_syscall(uir_v1_sys_futex, (long)word_, 129, 1, 0); }

/* ---- Shared state ---- */

enum {
    uir_v1_max_threads = 1024,
    /* Nanoseconds of one thread's work from which a fork pays, by the state of the workers. */
    uir_v1_pays_spinning = 5000, uir_v1_pays_asleep = 100000, uir_v1_pays_absent = 300000,
    /* Nanoseconds for which a waiting thread keeps its core, spins at all, and sleeps before it exits. */
    uir_v1_hold_time = 20000, uir_v1_spin_time = 300000, uir_v1_idle_time = 200000000
};

enum { uir_v1_absent, uir_v1_awake, uir_v1_asleep };

struct uir_v1_settings {
    int ready, threads, isa /* 0 baseline, 1 avx2, 2 avx512 */, force, trace;
};

/* One thread's part of a job: all that a fork and a join move between two cores. Whoever takes indexes out of range_
   may read body_ and context_, because the job cannot end before it has counted them off unfinished_. So the caller
   never waits for a worker that holds no index. */
struct __attribute__((__aligned__(128))) uir_v1_share {
    unsigned long range_; /* the first index not taken; in the high half, the end */
    void (*body_)(int, void *);
    void *context_;
    unsigned unfinished_; /* bit 31: the caller sleeps on this word */
    unsigned job_;        /* a serial number, stored last */
    unsigned parts_;
};

/* Only its parent in a binary tree starts or wakes a worker, so the caller pays for two whatever the thread count. */
struct uir_v1_worker {
    unsigned state_, joinable_;
    unsigned long handle_, failed_at_;
    unsigned long cpus_[uir_v1_max_threads / 64]; /* the affinity to take on once it runs */
};

struct uir_v1_pool {
    struct uir_v1_settings settings_;
    int crowded_, closing_, forked_, chosen_ /* by UIR_NUM_THREADS */;
    int held_ __attribute__((__aligned__(128)));
    unsigned jobs_;
    unsigned long joined_at_, series_end_, series_work_;
    struct uir_v1_share shares_[uir_v1_max_threads];
    struct uir_v1_worker workers_[uir_v1_max_threads];
};

extern struct uir_v1_pool uir_v1_pool;
__attribute__((__weak__)) struct uir_v1_pool uir_v1_pool;

/* ---- Settings ---- */

/* What follows prefix_ in text_, or null. */
__attribute__((__cold__, __noinline__)) static const char *uir_v1_after(const char *text_, const char *prefix_) {
    while (*prefix_)
        if (*text_++ != *prefix_++)
            return 0;
    return text_;
}

__attribute__((__cold__)) static int uir_v1_equal(const char *text_, const char *word_) {
    const char *rest_ = uir_v1_after(text_, word_);
    return rest_ && !*rest_;
}

__attribute__((__cold__, __noinline__)) static const char *uir_v1_variable(const char *name_and_equals_) {
    const char *value_ = 0;
    for (char **entry_ = uir_libc_environ; entry_ && *entry_ && !value_; entry_++)
        value_ = uir_v1_after(*entry_, name_and_equals_);
    return value_ ? value_ : "";
}

/* Steps over a decimal number and the blanks around it. Returns 0 if there is none. */
__attribute__((__cold__, __noinline__)) static unsigned long uir_v1_number(const char **text_) {
    unsigned long value_ = 0;
    while (**text_ == ' ')
        ++*text_;
    while (**text_ >= '0' && **text_ <= '9' && value_ >> 48 == 0)
        value_ = value_ * 10 + (unsigned long)(*(*text_)++ - '0');
    while (**text_ == ' ')
        ++*text_;
    return value_;
}

/* OpenMP allows a list, whose first entry is for the outermost level. */
__attribute__((__cold__)) static int uir_v1_thread_count(const char *text_) {
    unsigned long count_ = uir_v1_number(&text_);
    return (!*text_ || *text_ == ',') && count_ <= uir_v1_max_threads ? (int)count_ : 0;
}

struct uir_v1_text {
    unsigned length_;
    char bytes_[2048];
};

/* Replaces what follows position at_ by more_, up to the end of its line. */
__attribute__((__cold__, __noinline__)) static void uir_v1_put(struct uir_v1_text *text_, unsigned at_,
                                                               const char *more_) {
    while (*more_ && *more_ != '\n' && at_ < sizeof text_->bytes_ - 1)
        text_->bytes_[at_++] = *more_++;
    text_->bytes_[text_->length_ = at_] = 0;
}

/* The start of a file, or nothing if it cannot be read. */
__attribute__((__cold__, __noinline__)) static const char *uir_v1_read(const char *path_, struct uir_v1_text *text_) {
    long length_ = 0, file_ = uir_v1_syscall(uir_v1_sys_openat, -100, (long)path_, 02000000 /* O_CLOEXEC */, 0);
    if (file_ >= 0) {
        length_ = uir_v1_syscall(uir_v1_sys_read, file_, (long)text_->bytes_, sizeof text_->bytes_ - 1, 0);
        uir_v1_syscall(uir_v1_sys_close, file_, 0, 0, 0);
    }
    text_->bytes_[length_ > 0 ? length_ : 0] = 0;
    return text_->bytes_;
}

/* Lowers cpus_ to the tightest quota of the control group_ and its ancestors. */
__attribute__((__cold__)) static int uir_v1_group_quota(int cpus_, const char *mount_, const char *group_, int v2_) {
    struct uir_v1_text path_ = {0, {0}}, file_ = {0, {0}};
    uir_v1_put(&path_, 0, mount_);
    uir_v1_put(&path_, path_.length_, v2_ ? "" : "/cpu");
    unsigned top_ = path_.length_;
    uir_v1_put(&path_, top_, group_);
    for (unsigned end_ = path_.length_;;) {
        uir_v1_put(&path_, end_, v2_ ? "/cpu.max" : "/cpu.cfs_quota_us");
        const char *text_ = uir_v1_read(path_.bytes_, &file_);
        unsigned long quota_ = uir_v1_number(&text_);
        if (quota_ && !v2_) {
            uir_v1_put(&path_, end_, "/cpu.cfs_period_us");
            text_ = uir_v1_read(path_.bytes_, &file_);
        }
        unsigned long period_ = uir_v1_number(&text_);
        if (quota_ && period_ && (quota_ + period_ - 1) / period_ < (unsigned long)cpus_)
            cpus_ = (int)((quota_ + period_ - 1) / period_);
        if (end_ == top_)
            return cpus_;
        while (--end_ > top_ && path_.bytes_[end_] != '/') {}
    }
}

/* Each line of the file membership_ is ID:CONTROLLERS:GROUP, with no controllers for cgroup v2. */
__attribute__((__cold__)) static int uir_v1_quota(int cpus_, const char *membership_, const char *mount_) {
    struct uir_v1_text file_ = {0, {0}};
    int colons_ = 0, cpu_ = 0;
    for (const char *at_ = uir_v1_read(membership_, &file_); *at_; at_++) {
        if (*at_ == '\n')
            colons_ = cpu_ = 0;
        colons_ += *at_ == ':';
        if (colons_ == 1 && (*at_ == ':' || *at_ == ','))
            cpu_ |= uir_v1_after(at_ + 1, "cpu,") || uir_v1_after(at_ + 1, "cpu:");
        if (colons_ == 2 && *at_ == ':' && (cpu_ || at_[-1] == ':'))
            cpus_ = uir_v1_group_quota(cpus_, mount_, at_ + 1, !cpu_);
    }
    return cpus_;
}

/* The size of a thread's affinity mask, or 0. Thread 0 is the caller. */
__attribute__((__cold__)) static int uir_v1_mask_size(long thread_) {
    unsigned long mask_[128] = {0};
    int cpus_ = 0;
    long bytes_ = uir_v1_syscall(uir_v1_sys_getaffinity, thread_, sizeof mask_, (long)mask_, 0);
    for (long word_ = 0; word_ < bytes_ / 8; word_++)
        for (; mask_[word_]; mask_[word_] &= mask_[word_] - 1)
            cpus_++;
    return cpus_;
}

__attribute__((__cold__)) static int uir_v1_allowed_cpus(void) {
#ifdef _OPENMP
    /* OMP_PROC_BIND has already narrowed this thread's own mask. */
    int error_ = *uir_libc_errno_location(), cpus_ = uir_libc_omp_get_num_procs();
    *uir_libc_errno_location() = error_;
#else
    int cpus_ = uir_v1_mask_size(0);
#endif
    return cpus_ < 1 ? 1 : cpus_ > uir_v1_max_threads ? uir_v1_max_threads : cpus_;
}

/* How many MPI ranks run on this node, as Open MPI or the Hydra launcher of MPICH and Intel MPI tells it. */
__attribute__((__cold__)) static int uir_v1_local_ranks(void) {
    const char *text_ = uir_v1_variable("OMPI_COMM_WORLD_LOCAL_SIZE=");
    if (!*text_)
        text_ = uir_v1_variable("MPI_LOCALNRANKS=");
    unsigned long ranks_ = uir_v1_number(&text_);
    return *text_ || ranks_ < 1 || ranks_ >> 20 ? 1 : (int)ranks_;
}

/* One rank's part of its own_ CPUs. A launcher that has all_ of them deals its ranks in turn to masks of equal size,
   which may be cores, sockets or the whole node. */
__attribute__((__cold__)) static int uir_v1_rank_cpus(int own_, int all_, int ranks_) {
    int masks_ = all_ > own_ ? all_ / own_ : 1, sharers_ = (ranks_ + masks_ - 1) / masks_;
    return own_ > sharers_ ? own_ / sharers_ : 1;
}

/* Racing threads all work the settings out, and the first to store wins. A lock could be left held by a fork. */
__attribute__((__cold__)) static void uir_v1_settle(int *setting_, int value_) {
    int unset_ = 0;
    if (value_)
        __atomic_compare_exchange_n(setting_, &unset_, value_, 0, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
}

__attribute__((__cold__, __noinline__)) static void uir_v1_read_settings(void) {
    struct uir_v1_settings *settings_ = &uir_v1_pool.settings_;
    const char *cap_ = uir_v1_variable("UIR_ISA=");
    int isa_ = uir_v1_equal(cap_, "baseline") ? 0 : uir_v1_widest_isa(), cpus_ = uir_v1_allowed_cpus();
    int threads_ = uir_v1_thread_count(uir_v1_variable("UIR_NUM_THREADS="));
    int ranks_ = uir_v1_local_ranks();
    if (ranks_ > 1)
        cpus_ = uir_v1_rank_cpus(cpus_, uir_v1_mask_size(uir_v1_syscall(uir_v1_sys_getppid, 0, 0, 0, 0)), ranks_);
    uir_v1_settle(&uir_v1_pool.chosen_, threads_ != 0);
    if (!threads_)
        threads_ = uir_v1_thread_count(uir_v1_variable("OMP_NUM_THREADS="));
    if (!threads_) /* the ranks share one quota */
        threads_ = uir_v1_quota(cpus_ * ranks_, "/proc/self/cgroup", "/sys/fs/cgroup") / ranks_;
    if (!threads_)
        threads_ = 1;
    uir_v1_settle(&settings_->threads, threads_);
    uir_v1_settle(&settings_->isa, isa_ > 1 && uir_v1_equal(cap_, "avx2") ? 1 : isa_);
    uir_v1_settle(&settings_->force, uir_v1_equal(uir_v1_variable("UIR_FORCE="), "1"));
    uir_v1_settle(&settings_->trace, uir_v1_equal(uir_v1_variable("UIR_TRACE="), "1"));
    uir_v1_settle(&uir_v1_pool.crowded_, threads_ > cpus_);
    uir_v1_settle(&settings_->ready, 1);
}

static __inline__ const struct uir_v1_settings *uir_v1_get_settings(void) {
    if (__builtin_expect(!__atomic_load_n(&uir_v1_pool.settings_.ready, __ATOMIC_ACQUIRE), 0))
        uir_v1_read_settings();
    return &uir_v1_pool.settings_;
}

/* ---- Whether a fork pays ---- */

/* Calls too small to wake the workers are added up while they come close enough together to keep them spinning. */
__attribute__((__noinline__)) static int uir_v1_worth_waking(unsigned long work_) {
    unsigned long now_ = uir_v1_now(), idle_ = now_ - __atomic_load_n(&uir_v1_pool.joined_at_, __ATOMIC_RELAXED);
    if (idle_ < uir_v1_spin_time)
        return 1;
    unsigned long series_ = work_;
    if (now_ < __atomic_load_n(&uir_v1_pool.series_end_, __ATOMIC_RELAXED) + uir_v1_spin_time)
        series_ += __atomic_load_n(&uir_v1_pool.series_work_, __ATOMIC_RELAXED);
    __atomic_store_n(&uir_v1_pool.series_end_, now_ + work_, __ATOMIC_RELAXED);
    __atomic_store_n(&uir_v1_pool.series_work_, series_, __ATOMIC_RELAXED);
    return series_ >= (idle_ < uir_v1_idle_time ? uir_v1_pays_asleep : uir_v1_pays_absent);
}

/* Whether to spread work that would take one thread this long. */
__attribute__((__unused__)) static __inline__ int uir_v1_worth_forking(double nanoseconds_) {
    const struct uir_v1_settings *settings_ = uir_v1_get_settings();
    if (settings_->force)
        return 1;
    if (!(nanoseconds_ >= (int)uir_v1_pays_spinning) || settings_->threads == 1)
        return 0;
    return nanoseconds_ >= (int)uir_v1_pays_absent || uir_v1_worth_waking((unsigned long)(long)nanoseconds_);
}

/* ---- Running a job ---- */

/* Runs what is left of a share, an eighth at a time. Its owner works from the front and others from the back, so that
   the owner keeps the same indexes, and their data in its cache, from one job to the next. */
static void uir_v1_drain(struct uir_v1_share *share_, int owner_) {
    unsigned taken_ = 0;
    unsigned long range_ = __atomic_load_n(&share_->range_, __ATOMIC_RELAXED);
    while ((unsigned)range_ != range_ >> 32) {
        unsigned first_ = (unsigned)range_, end_ = (unsigned)(range_ >> 32), count_ = (end_ - first_ + 7) / 8;
        unsigned long rest_ = owner_ ? range_ + count_ : range_ - ((unsigned long)count_ << 32);
        if (!__atomic_compare_exchange_n(&share_->range_, &range_, rest_, 1, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
            continue;
        void (*body_)(int, void *) = share_->body_;
        void *context_ = share_->context_;
        taken_ += count_;
        for (unsigned index_ = owner_ ? first_ : end_ - count_; count_; count_--)
            body_((int)index_++, context_);
        range_ = rest_;
    }
    if (taken_ && __atomic_sub_fetch(&share_->unfinished_, taken_, __ATOMIC_RELEASE) == 1u << 31)
        uir_v1_futex_wake(&share_->unfinished_);
}

static void uir_v1_steal(unsigned self_, unsigned parts_) {
    for (unsigned other_ = self_ + 1; other_ < self_ + parts_; other_++)
        uir_v1_drain(&uir_v1_pool.shares_[other_ < parts_ ? other_ : other_ - parts_], 0);
}

/* One step of a worker's wait that began at since_. Returns how long it has lasted. */
static unsigned long uir_v1_relax(unsigned long since_) {
    unsigned long waited_ = uir_v1_now() - since_;
    if (waited_ > uir_v1_hold_time || uir_v1_pool.crowded_)
        uir_v1_syscall(uir_v1_sys_yield, 0, 0, 0, 0);
    else
        uir_v1_pause();
    return waited_;
}

/* The caller sleeps rather than yields: a yield can give a whole time slice to another process. It stops spinning
   before the workers that finished early do. */
static void uir_v1_await_share(struct uir_v1_share *share_) {
    if (!__atomic_load_n(&share_->unfinished_, __ATOMIC_ACQUIRE))
        return;
    unsigned long since_ = uir_v1_now(), patience_ = uir_v1_pool.crowded_ ? uir_v1_hold_time : uir_v1_spin_time / 2;
    for (unsigned left_; (left_ = __atomic_load_n(&share_->unfinished_, __ATOMIC_ACQUIRE)) << 1;) {
        if (left_ >> 31)
            uir_v1_futex_wait(&share_->unfinished_, left_, 0);
        else if (uir_v1_now() - since_ > patience_)
            __atomic_fetch_or(&share_->unfinished_, 1u << 31, __ATOMIC_RELAXED);
        else
            uir_v1_pause();
    }
}

/* Deals backwards: a worker that sees its share knows that its children have theirs, and share 0 marks the end. */
static void uir_v1_deal(unsigned count_, unsigned parts_, void (*body_)(int, void *), void *context_) {
    unsigned job_ = ++uir_v1_pool.jobs_, each_ = count_ / parts_, longer_ = count_ % parts_, end_ = count_;
    for (unsigned part_ = parts_; part_--;) {
        struct uir_v1_share *share_ = &uir_v1_pool.shares_[part_];
        unsigned size_ = each_ + (part_ < longer_);
        share_->body_ = body_;
        share_->context_ = context_;
        __atomic_store_n(&share_->unfinished_, size_, __ATOMIC_RELAXED);
        __atomic_store_n(&share_->parts_, parts_, __ATOMIC_RELAXED);
        __atomic_store_n(&share_->range_, (unsigned long)end_ << 32 | (end_ - size_), __ATOMIC_RELEASE);
        end_ -= size_;
        if (part_)
            __atomic_store_n(&share_->job_, job_, __ATOMIC_RELEASE);
        else /* a full barrier, so that a worker on its way to sleep either sees the job or is seen asleep */
            __atomic_store_n(&share_->job_, job_, __ATOMIC_SEQ_CST);
    }
}

/* ---- The lives of the workers ---- */

/* Whether this copy of the code has set its fork handler or started workers, and whether it is being unloaded. */
static int uir_v1_copy_used, uir_v1_copy_closed;

static void *uir_v1_work(void *);

/* The child of a fork has no workers, and no thread to finish a job that was under way. */
__attribute__((__cold__)) static void uir_v1_forget_workers(void) {
    for (int index_ = 0; index_ < uir_v1_pool.settings_.threads; index_++) {
        uir_v1_pool.shares_[index_].range_ = 0;
        uir_v1_pool.workers_[index_].state_ = uir_v1_absent;
        uir_v1_pool.workers_[index_].joinable_ = 0;
    }
    uir_v1_pool.shares_[0].job_ = uir_v1_pool.jobs_;
    uir_v1_pool.joined_at_ = 0;
    uir_v1_pool.held_ = uir_v1_pool.closing_ = 0;
    uir_v1_pool.forked_ = 1;
}

/* OpenMP's threads may exist before any loop of ours has run, so there every fork must be seen. */
#ifdef _OPENMP
__attribute__((__constructor__(101)))
#endif
__attribute__((__cold__)) static void uir_v1_watch_forks(void) {
    int error_ = *uir_libc_errno_location();
    if (!__atomic_exchange_n(&uir_v1_copy_used, 1, __ATOMIC_RELAXED))
        uir_libc_pthread_atfork(0, 0, uir_v1_forget_workers);
    *uir_libc_errno_location() = error_;
}

__attribute__((__cold__)) static void uir_v1_reap(struct uir_v1_worker *worker_) {
    if (worker_->joinable_)
        uir_libc_pthread_join(worker_->handle_, 0);
    worker_->joinable_ = 0;
}

/* A join, and a creation that fails, are cancellation points, and the user's loop is none. Returns the old state. */
__attribute__((__cold__)) static int uir_v1_set_cancel_state(int disabled_) {
    uir_libc_pthread_setcancelstate(disabled_, &disabled_);
    return disabled_;
}

/* Linux often queues a new thread behind its creator for milliseconds, even beside an idle core. So a worker starts
   apart_, barred from the creator's CPU, and then lifts the bar. Returns whether it was created. */
__attribute__((__cold__)) static int uir_v1_create_thread(unsigned long index_, int apart_) {
    struct uir_v1_worker *worker_ = &uir_v1_pool.workers_[index_];
    unsigned long attributes_[16] = {0}, stack_[2] = {0, 0};
    unsigned cpu_ = 0;
    uir_libc_pthread_attr_init(attributes_);
    /* As much stack as the main thread may have, within reason, and room for thread-local data. */
    uir_v1_syscall(uir_v1_sys_getrlimit, 3 /* RLIMIT_STACK */, (long)stack_, 0, 0);
    uir_libc_pthread_attr_setstacksize(attributes_, (stack_[0] >> 28 ? 1ul << 28 : stack_[0]) + (8ul << 20));
    uir_v1_syscall(uir_v1_sys_getcpu, (long)&cpu_, 0, 0, 0);
    if (uir_v1_syscall(uir_v1_sys_getaffinity, 0, sizeof worker_->cpus_, (long)worker_->cpus_, 0) > 0 && apart_ &&
        cpu_ < uir_v1_max_threads && uir_libc_pthread_attr_setaffinity_np) {
        unsigned long word_ = worker_->cpus_[cpu_ / 64];
        worker_->cpus_[cpu_ / 64] &= ~(1ul << cpu_ % 64);
        uir_libc_pthread_attr_setaffinity_np(attributes_, sizeof worker_->cpus_, worker_->cpus_);
        worker_->cpus_[cpu_ / 64] = word_;
    }
    int created_ = !uir_libc_pthread_create(&worker_->handle_, attributes_, uir_v1_work, (void *)index_);
    uir_libc_pthread_attr_destroy(attributes_);
    return created_;
}

/* If this fails, the others take the worker's shares, and it is tried again after a while. */
__attribute__((__cold__, __noinline__)) static void uir_v1_start_worker(unsigned long index_) {
    struct uir_v1_worker *worker_ = &uir_v1_pool.workers_[index_];
    if (worker_->failed_at_ && uir_v1_now() - worker_->failed_at_ < uir_v1_idle_time)
        return;
    /* Open stay the faults ILL, TRAP, BUS, FPE, SEGV and SYS, and 32 and 33, which libc needs for setuid. */
    unsigned long blocked_[16] = {~0x1c00004d8ul}, before_[16] = {0};
    int error_ = *uir_libc_errno_location(), cancel_ = uir_v1_set_cancel_state(1);
    uir_v1_reap(worker_);
    uir_libc_pthread_sigmask(2 /* SIG_SETMASK */, blocked_, before_);
    __atomic_store_n(&worker_->state_, uir_v1_awake, __ATOMIC_RELAXED);
    worker_->joinable_ = uir_v1_create_thread(index_, 1) || uir_v1_create_thread(index_, 0);
    if (!worker_->joinable_) {
        __atomic_store_n(&worker_->state_, uir_v1_absent, __ATOMIC_RELAXED);
        worker_->failed_at_ = uir_v1_now();
    }
    uir_libc_pthread_sigmask(2, before_, 0);
    uir_v1_set_cancel_state(cancel_);
    *uir_libc_errno_location() = error_;
}

/* Wakes a worker if it sleeps. Returns whether it exists. */
static int uir_v1_wake(struct uir_v1_worker *worker_) {
    unsigned state_ = __atomic_load_n(&worker_->state_, __ATOMIC_SEQ_CST);
    if (state_ == uir_v1_asleep &&
        __atomic_compare_exchange_n(&worker_->state_, &state_, uir_v1_awake, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
        uir_v1_futex_wake(&worker_->state_);
    return state_ != uir_v1_absent;
}

static void uir_v1_rouse_children(unsigned self_, unsigned parts_) {
    for (unsigned child_ = 2 * self_ + 1; child_ <= 2 * self_ + 2 && child_ < parts_; child_++)
        if (!uir_v1_wake(&uir_v1_pool.workers_[child_]))
            uir_v1_start_worker(child_);
}

static int uir_v1_called(unsigned self_, unsigned last_job_) {
    return __atomic_load_n(&uir_v1_pool.shares_[self_].job_, __ATOMIC_SEQ_CST) != last_job_ ||
           __atomic_load_n(&uir_v1_pool.closing_, __ATOMIC_SEQ_CST);
}

/* Spins, then sleeps. Returns 0 if the worker is to exit. */
static int uir_v1_await_job(unsigned self_, unsigned last_job_) {
    unsigned *state_ = &uir_v1_pool.workers_[self_].state_;
    for (unsigned long since_ = uir_v1_now(); !uir_v1_called(self_, last_job_);) {
        if (uir_v1_relax(since_) < uir_v1_spin_time)
            continue;
        unsigned asleep_ = uir_v1_asleep;
        __atomic_store_n(state_, asleep_, __ATOMIC_SEQ_CST);
        if (!uir_v1_called(self_, last_job_) && uir_v1_futex_wait(state_, asleep_, uir_v1_idle_time) &&
            __atomic_compare_exchange_n(state_, &asleep_, uir_v1_absent, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
            return 0;
        __atomic_store_n(state_, uir_v1_awake, __ATOMIC_RELAXED);
    }
    return !__atomic_load_n(&uir_v1_pool.closing_, __ATOMIC_RELAXED);
}

static void *uir_v1_work(void *index_) {
    unsigned self_ = (unsigned)(unsigned long)index_, job_;
    struct uir_v1_share *shares_ = uir_v1_pool.shares_;
    struct uir_v1_worker *worker_ = &uir_v1_pool.workers_[self_];
    uir_v1_syscall(uir_v1_sys_setaffinity, 0, sizeof worker_->cpus_, (long)worker_->cpus_, 0);
    do {
        job_ = __atomic_load_n(&shares_[self_].job_, __ATOMIC_ACQUIRE);
        unsigned parts_ = __atomic_load_n(&shares_[self_].parts_, __ATOMIC_RELAXED);
        uir_v1_rouse_children(self_, parts_);
        uir_v1_drain(&shares_[self_], 1);
        /* Until the deal has reached share 0, an empty share may yet be filled. */
        for (unsigned long since_ = uir_v1_now(); __atomic_load_n(&shares_->job_, __ATOMIC_ACQUIRE) - job_ == ~0u;)
            uir_v1_relax(since_);
        uir_v1_steal(self_, parts_);
    } while (uir_v1_await_job(self_, job_));
    return 0;
}

/* No worker may outlive the code that it runs, which dlclose unmaps. A job under way means that the process is
   exiting, and then there is no need to wait. Parents are joined before the children that they may be starting. */
__attribute__((__cold__, __destructor__(101))) static void uir_v1_stop_workers(void) {
    __atomic_store_n(&uir_v1_copy_closed, 1, __ATOMIC_RELAXED);
    if (!__atomic_load_n(&uir_v1_copy_used, __ATOMIC_RELAXED) ||
        __atomic_exchange_n(&uir_v1_pool.held_, 1, __ATOMIC_ACQUIRE))
        return;
    int cancel_ = uir_v1_set_cancel_state(1);
    __atomic_store_n(&uir_v1_pool.closing_, 1, __ATOMIC_SEQ_CST);
    for (int index_ = 1; index_ < uir_v1_pool.settings_.threads; index_++) {
        uir_v1_wake(&uir_v1_pool.workers_[index_]);
        uir_v1_reap(&uir_v1_pool.workers_[index_]);
        uir_v1_pool.workers_[index_].state_ = uir_v1_absent;
    }
    uir_v1_set_cancel_state(cancel_);
    __atomic_store_n(&uir_v1_pool.closing_, 0, __ATOMIC_RELAXED);
    __atomic_store_n(&uir_v1_pool.held_, 0, __ATOMIC_RELEASE);
}

/* ---- The entry point ---- */

static int uir_v1_hold_pool(void) {
#ifdef _OPENMP
    if (uir_libc_omp_in_parallel())
        return 0;
#endif
    if (__atomic_load_n(&uir_v1_copy_closed, __ATOMIC_RELAXED))
        return 0;
    if (!__atomic_load_n(&uir_v1_copy_used, __ATOMIC_RELAXED))
        uir_v1_watch_forks();
    return !__atomic_load_n(&uir_v1_pool.held_, __ATOMIC_RELAXED) &&
           !__atomic_exchange_n(&uir_v1_pool.held_, 1, __ATOMIC_ACQUIRE);
}

static void uir_v1_run_job(unsigned parts_) {
#ifdef _OPENMP
    if (!uir_v1_pool.forked_) { /* libgomp hangs in the child of a fork */
        int error_ = *uir_libc_errno_location();
#pragma omp parallel num_threads((int)parts_)
        {
            unsigned self_ = (unsigned)uir_libc_omp_get_thread_num();
            uir_v1_drain(&uir_v1_pool.shares_[self_], 1);
            uir_v1_steal(self_, parts_);
        }
        *uir_libc_errno_location() = error_;
        return;
    }
#endif
    uir_v1_rouse_children(0, parts_);
    uir_v1_drain(uir_v1_pool.shares_, 1);
    uir_v1_steal(0, parts_);
    for (unsigned part_ = 0; part_ < parts_; part_++)
        uir_v1_await_share(&uir_v1_pool.shares_[part_]);
}

/* Calls body_(r, context_) once for each r in 0..count_-1. A host program may supply its own. */
void uir_parallel_for(int, void (*)(int, void *), void *);
__attribute__((__weak__)) void uir_parallel_for(int count_, void (*body_)(int, void *), void *context_) {
    int threads_ = uir_v1_get_settings()->threads, parts_ = count_ < threads_ ? count_ : threads_;
#ifdef _OPENMP
    /* The program may have called omp_set_num_threads. */
    if (!uir_v1_pool.chosen_ && parts_ > uir_libc_omp_get_max_threads())
        parts_ = uir_libc_omp_get_max_threads();
#endif
    if (parts_ < 2 || !uir_v1_hold_pool()) {
        for (int index_ = 0; index_ < count_; index_++)
            body_(index_, context_);
        return;
    }
    uir_v1_deal((unsigned)count_, (unsigned)parts_, body_, context_);
    uir_v1_run_job((unsigned)parts_);
    __atomic_store_n(&uir_v1_pool.joined_at_, uir_v1_now(), __ATOMIC_RELAXED);
    __atomic_store_n(&uir_v1_pool.held_, 0, __ATOMIC_RELEASE);
}
