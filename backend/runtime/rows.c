/* ---- Tables of row pointers, and the test that rows are apart ---- */

typedef void *uir_v1_row __attribute__((__aligned__(1), __may_alias__));

enum { uir_v1_near_spans = 256, uir_v1_few_spans = 24, uir_v1_buckets = 256 };

/* Ranges of bytes, list after list. Half of the room is kept for sorting. */
struct uir_v1_spans {
    struct uir_v1_bytes *at_;
    long count_, room_, first_;
    int failed_;
    struct uir_v1_bytes near_[2 * uir_v1_near_spans];
};

/* One list, sorted by address, and the range that covers it. */
struct uir_v1_list {
    long first_, end_;
    struct uir_v1_bytes hull_;
    int distinct_;
};

static __inline__ void uir_v1_open_spans(struct uir_v1_spans *spans_) {
    spans_->at_ = spans_->near_;
    spans_->room_ = uir_v1_near_spans;
    spans_->count_ = spans_->first_ = spans_->failed_ = 0;
}

static __inline__ void uir_v1_close_spans(struct uir_v1_spans *spans_) {
    if (spans_->at_ != spans_->near_) {
        int *errno_ = uir_libc_errno_location(), before_ = *errno_;
        __builtin_free(spans_->at_);
        *(volatile int *)errno_ = before_;
    }
}

static __attribute__((__noinline__)) int uir_v1_grow_spans(struct uir_v1_spans *spans_) {
    if (spans_->failed_)
        return 0;
    int *errno_ = uir_libc_errno_location(), before_ = *errno_;
    struct uir_v1_bytes *more_ = __builtin_malloc(8 * sizeof *more_ * (unsigned long)spans_->room_);
    *(volatile int *)errno_ = before_;
    spans_->failed_ = !more_;
    if (!more_)
        return 0;
    __builtin_memcpy(more_, spans_->at_, sizeof *more_ * (unsigned long)spans_->count_);
    uir_v1_close_spans(spans_);
    spans_->at_ = more_;
    spans_->room_ *= 4;
    return 1;
}

/* Rows that were cut from one allocation join into one range. */
static __inline__ void uir_v1_add_span(struct uir_v1_spans *spans_, struct uir_v1_bytes bytes_) {
    if (spans_->count_ > spans_->first_ && spans_->at_[spans_->count_ - 1].high_ == bytes_.low_)
        spans_->at_[spans_->count_ - 1].high_ = bytes_.high_;
    else if (spans_->count_ < spans_->room_ || uir_v1_grow_spans(spans_))
        spans_->at_[spans_->count_++] = bytes_;
}

/* A radix sort from the highest bit in which the addresses differ. */
static void uir_v1_sort_spans(struct uir_v1_bytes *at_, struct uir_v1_bytes *spare_, long count_) {
    if (count_ <= uir_v1_few_spans) {
        for (long next_ = 1, to_; next_ < count_; next_++) {
            struct uir_v1_bytes held_ = at_[next_];
            for (to_ = next_; to_ > 0 && at_[to_ - 1].low_ > held_.low_; to_--)
                at_[to_] = at_[to_ - 1];
            at_[to_] = held_;
        }
        return;
    }
    long least_ = at_[0].low_, greatest_ = least_, sorted_ = 1;
    for (long each_ = 1; each_ < count_; each_++) {
        sorted_ &= at_[each_ - 1].low_ <= at_[each_].low_;
        least_ = at_[each_].low_ < least_ ? at_[each_].low_ : least_;
        greatest_ = at_[each_].low_ > greatest_ ? at_[each_].low_ : greatest_;
    }
    if (sorted_)
        return;
    unsigned long base_ = (unsigned long)least_, shift_ = 0;
    while (((unsigned long)greatest_ - base_) >> shift_ >= uir_v1_buckets)
        shift_++;
    long ends_[uir_v1_buckets + 1] = {0};
    for (long each_ = 0; each_ < count_; each_++)
        ends_[1 + (((unsigned long)at_[each_].low_ - base_) >> shift_)]++;
    for (int bucket_ = 0; bucket_ < uir_v1_buckets; bucket_++)
        ends_[bucket_ + 1] += ends_[bucket_];
    for (long each_ = 0; each_ < count_; each_++)
        spare_[ends_[((unsigned long)at_[each_].low_ - base_) >> shift_]++] = at_[each_];
    __builtin_memcpy(at_, spare_, sizeof *at_ * (unsigned long)count_);
    for (long bucket_ = 0, start_ = 0; bucket_ < uir_v1_buckets; start_ = ends_[bucket_++])
        if (ends_[bucket_] - start_ > 1)
            uir_v1_sort_spans(at_ + start_, spare_, ends_[bucket_] - start_);
}

/* The ranges added since the last list. */
static struct uir_v1_list uir_v1_end_list(struct uir_v1_spans *spans_) {
    struct uir_v1_bytes *at_ = spans_->at_;
    struct uir_v1_list list_ = {spans_->first_, spans_->count_, {0, 0}, 1};
    spans_->first_ = spans_->count_;
    if (list_.first_ == list_.end_)
        return list_;
    uir_v1_sort_spans(at_ + list_.first_, at_ + spans_->room_, list_.end_ - list_.first_);
    list_.hull_ = at_[list_.first_];
    for (long each_ = list_.first_ + 1; each_ < list_.end_; each_++) {
        list_.distinct_ &= list_.hull_.high_ <= at_[each_].low_;
        list_.hull_.high_ = at_[each_].high_ > list_.hull_.high_ ? at_[each_].high_ : list_.hull_.high_;
    }
    return list_;
}

static __inline__ int uir_v1_lists_apart(const struct uir_v1_spans *spans_, struct uir_v1_list a_,
                                         struct uir_v1_list b_) {
    if (uir_v1_apart(a_.hull_, b_.hull_))
        return 1;
    while (a_.first_ < a_.end_ && b_.first_ < b_.end_)
        if (spans_->at_[a_.first_].high_ <= spans_->at_[b_.first_].low_)
            a_.first_++;
        else if (spans_->at_[b_.first_].high_ <= spans_->at_[a_.first_].low_)
            b_.first_++;
        else
            return 0;
    return 1;
}
