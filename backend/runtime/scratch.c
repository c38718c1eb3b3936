/* ---- Scratch memory: reserved on entry to a region, while the original can still run instead ---- */

enum { uir_v1_line = 64, uir_v1_most_scratch = 1 << 30, uir_v1_most_kept = 1 << 28 };

struct uir_v1_block {
    unsigned long bytes_;
};

/* The block of the last call, kept so that the next one pays no page faults. */
static struct uir_v1_block *uir_v1_spare_block;

struct uir_v1_place {
    unsigned long offset_, bytes_;
};

/* The caller's part, then one slot per chunk that can run at once. A slot's first line is its lock. */
struct uir_v1_scratch {
    struct uir_v1_block *block_;
    char *memory_;
    const struct uir_v1_place *places_;
    unsigned long own_bytes_, slot_bytes_, slots_;
};

/* Adds an array to a part of *bytes_ bytes. A size that is out of reach stays so. */
static __inline__ struct uir_v1_place uir_v1_place(unsigned long *bytes_, unsigned long size_, int rank_,
                                                   const long *extents_) {
    unsigned long offset_ = *bytes_, beyond_ = uir_v1_most_scratch + 1ul;
    for (int at_ = 0; at_ < rank_; at_++)
        if (__builtin_mul_overflow(size_, extents_[at_] > 0 ? extents_[at_] : 0, &size_) || size_ > beyond_)
            size_ = beyond_;
    /* An odd number of lines, so that arrays of one size do not all compete for one set of the cache. */
    *bytes_ += ((size_ + uir_v1_line - 1) & -(unsigned long)uir_v1_line) | uir_v1_line;
    return (struct uir_v1_place){offset_, size_};
}

static void uir_v1_free_block(struct uir_v1_block *block_) {
    if (block_) {
        int *errno_ = uir_libc_errno_location(), before_ = *errno_;
        __builtin_free(block_);
        *(volatile int *)errno_ = before_;
    }
}

static __inline__ int *uir_v1_slot(const struct uir_v1_scratch *scratch_, unsigned long slot_) {
    return (int *)(scratch_->memory_ + scratch_->own_bytes_ + slot_ * (uir_v1_line + scratch_->slot_bytes_));
}

/* Returns 0 if the memory cannot be had. */
static int uir_v1_reserve(struct uir_v1_scratch *scratch_) {
    if (scratch_->own_bytes_ + scratch_->slot_bytes_ + uir_v1_line > uir_v1_most_scratch)
        return 0;
    unsigned long each_ = uir_v1_line + scratch_->slot_bytes_, room_ = uir_v1_most_scratch - scratch_->own_bytes_;
    scratch_->slots_ = (unsigned long)uir_v1_get_settings()->threads;
    if (scratch_->slots_ * each_ > room_)
        scratch_->slots_ = room_ / each_;
    unsigned long bytes_ = uir_v1_line + scratch_->own_bytes_ + scratch_->slots_ * each_;
    struct uir_v1_block *block_ = __atomic_exchange_n(&uir_v1_spare_block, 0, __ATOMIC_ACQUIRE);
    if (!block_ || block_->bytes_ < bytes_) {
        uir_v1_free_block(block_);
        int *errno_ = uir_libc_errno_location(), before_ = *errno_;
        block_ = __builtin_malloc(sizeof *block_ + bytes_);
        *(volatile int *)errno_ = before_;
        if (!block_)
            return 0;
        block_->bytes_ = bytes_;
    }
    scratch_->block_ = block_;
    scratch_->memory_ = (char *)(block_ + 1) + -(unsigned long)(block_ + 1) % uir_v1_line;
    for (unsigned long slot_ = 0; slot_ < scratch_->slots_; slot_++)
        *uir_v1_slot(scratch_, slot_) = 0;
    return 1;
}

static void uir_v1_release(struct uir_v1_scratch *scratch_) {
    struct uir_v1_block *block_ = scratch_->block_;
    if (block_->bytes_ <= uir_v1_most_kept)
        block_ = __atomic_exchange_n(&uir_v1_spare_block, block_, __ATOMIC_ACQ_REL);
    uir_v1_free_block(block_);
}

__attribute__((__destructor__(101))) static void uir_v1_drop_spare_block(void) {
    uir_v1_free_block(__atomic_exchange_n(&uir_v1_spare_block, 0, __ATOMIC_ACQUIRE));
}

/* A thread starts at the slot that it had last, which its cache may still hold. Only a host with more threads than
   slots ever waits, and then for a chunk that is running. */
static __inline__ char *uir_v1_claim(const struct uir_v1_scratch *scratch_) {
    static __thread unsigned long last_;
    for (unsigned long since_ = 0;; uir_v1_relax(since_ ? since_ : (since_ = uir_v1_now())))
        for (unsigned long tried_ = 0; tried_ < scratch_->slots_; tried_++, last_++) {
            if (last_ >= scratch_->slots_)
                last_ = 0;
            if (uir_v1_try_lock(uir_v1_slot(scratch_, last_)))
                return (char *)uir_v1_slot(scratch_, last_) + uir_v1_line;
        }
}

static __inline__ void uir_v1_unclaim(char *memory_) { uir_v1_unlock((int *)(memory_ - uir_v1_line)); }
