/* ---- Spin locks. A holder never waits for anything, so they cannot deadlock under any uir_parallel_for ---- */

static __inline__ int uir_v1_try_lock(int *lock_) {
    return !__atomic_load_n(lock_, __ATOMIC_RELAXED) && !__atomic_exchange_n(lock_, 1, __ATOMIC_ACQUIRE);
}

static __inline__ void uir_v1_lock(int *lock_) {
    for (unsigned long since_ = 0; !uir_v1_try_lock(lock_);)
        uir_v1_relax(since_ ? since_ : (since_ = uir_v1_now()));
}

static __inline__ void uir_v1_unlock(int *lock_) {
    __atomic_store_n(lock_, 0, __ATOMIC_RELEASE);
}
