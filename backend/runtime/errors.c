/* ---- errno: of the calls that set it, the last in the original order decides ---- */

/* One per region and one per chunk. While it is open, the thread's errno is 0 until a call sets it. */
struct uir_v1_errors {
    volatile int *errno_;
    int before_, value_;
    long order_[uir_v1_order_length]; /* of the call that set value_; all zero where calls have no order */
};

static __inline__ void uir_v1_open_errors(struct uir_v1_errors *errors_) {
    volatile int *errno_ = uir_libc_errno_location();
    *errors_ = (struct uir_v1_errors){errno_, *errno_, 0, {0}};
    *errno_ = 0;
}

static void uir_v1_keep_later(struct uir_v1_errors *errors_, int value_, const long *order_) {
    int at_ = 0;
    while (at_ < uir_v1_order_length - 1 && order_[at_] == errors_->order_[at_])
        at_++;
    if (errors_->value_ && order_[at_] < errors_->order_[at_])
        return;
    errors_->value_ = value_;
    __builtin_memmove(errors_->order_, order_, sizeof errors_->order_);
}

__attribute__((__cold__, __noinline__))
static void uir_v1_note_error(struct uir_v1_errors *errors_, const long *order_) {
    uir_v1_keep_later(errors_, *errors_->errno_, order_);
    *errors_->errno_ = 0;
}

/* Restores the thread's errno, and returns the value that the calls leave in it, or 0. */
static __inline__ int uir_v1_close_errors(struct uir_v1_errors *errors_) {
    int value_ = *errors_->errno_ ? *errors_->errno_ : errors_->value_;
    *errors_->errno_ = errors_->before_;
    return value_;
}

static __inline__ void uir_v1_merge_errors(struct uir_v1_errors *region_, struct uir_v1_errors *chunk_, int *lock_) {
    int value_ = uir_v1_close_errors(chunk_);
    if (value_) {
        uir_v1_lock(lock_);
        uir_v1_keep_later(region_, value_, chunk_->order_);
        uir_v1_unlock(lock_);
    }
}

static __inline__ void uir_v1_publish_errors(struct uir_v1_errors *errors_) {
    int value_ = uir_v1_close_errors(errors_);
    if (value_)
        *errors_->errno_ = value_;
}
