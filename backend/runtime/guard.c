/* ---- Guards: arithmetic that reports an overflow, and the test for overlap ---- */

static __inline__ long uir_v1_checked_add(int *overflow_, long a_, long b_) {
    *overflow_ |= __builtin_add_overflow(a_, b_, &a_);
    return a_;
}

static __inline__ long uir_v1_checked_sub(int *overflow_, long a_, long b_) {
    *overflow_ |= __builtin_sub_overflow(a_, b_, &a_);
    return a_;
}

static __inline__ long uir_v1_checked_mul(int *overflow_, long a_, long b_) {
    *overflow_ |= __builtin_mul_overflow(a_, b_, &a_);
    return a_;
}

/* The addresses from low_ up to, but not including, high_. */
struct uir_v1_bytes {
    long low_, high_;
};

static __inline__ struct uir_v1_bytes uir_v1_elements(int *overflow_, const void *base_, long size_,
                                                      long first_, long last_) {
    long low_ = uir_v1_checked_mul(overflow_, first_ < last_ ? first_ : last_, size_);
    long high_ = uir_v1_checked_mul(overflow_, first_ < last_ ? last_ : first_, size_);
    return (struct uir_v1_bytes){uir_v1_checked_add(overflow_, (long)base_, low_),
                                 uir_v1_checked_add(overflow_, (long)base_ + size_, high_)};
}

static __inline__ int uir_v1_apart(struct uir_v1_bytes a_, struct uir_v1_bytes b_) {
    return a_.high_ <= b_.low_ || b_.high_ <= a_.low_;
}
