/* ---- Trials: a region that is called again and again keeps the faster of its fast code and the original ----

   Both give the same bits, so they can take turns. A trial times whole periods, from call to call, which counts what
   a choice costs the code around it too. The challenger runs between two laps of the holder. */

enum {
    uir_v1_lap = 32,         /* calls */
    uir_v1_least_rest = 1024 /* calls between trials, and before the first */
};

/* A trial's laps. Caches and branch predictors settle in those that are not timed. */
enum {
    uir_v1_beforehand, uir_v1_settling, uir_v1_challenge, uir_v1_resettling, uir_v1_afterwards, uir_v1_laps
};

/* Each thread has its own. */
struct uir_v1_trial {
    unsigned calls_, rest_; /* since the last trial, and how many more than the least there are until the next */
    int original_;          /* whether the original holds the region */
    unsigned long starts_[uir_v1_laps];
};

/* The longer a holder has held, the longer it rests. */
static int uir_v1_end_trial(struct uir_v1_trial *trial_, int changes_) {
    trial_->original_ ^= changes_;
    trial_->rest_ = changes_ ? 0 : trial_->rest_ >> 22 ? trial_->rest_ : 4 * trial_->rest_ + 3 * uir_v1_least_rest;
    trial_->calls_ = 0;
    return !trial_->original_;
}

/* Returns whether a call of a trial, counted from 0, is to run the fast code. */
__attribute__((__noinline__))
static int uir_v1_try(struct uir_v1_trial *trial_, unsigned call_, unsigned long now_) {
    unsigned long *starts_ = trial_->starts_;
    unsigned lap_ = call_ / uir_v1_lap;
    if (lap_ < uir_v1_laps && call_ % uir_v1_lap == 0)
        starts_[lap_] = now_;
    unsigned long before_ = starts_[uir_v1_settling] - starts_[uir_v1_beforehand];
    if (lap_ == uir_v1_settling || lap_ == uir_v1_challenge) {
        /* A challenger that falls well behind is stopped, so a trial costs little more than one of its calls. */
        unsigned long allowed_ = before_ * (call_ - uir_v1_lap + 4) / uir_v1_lap + 20000;
        return now_ - starts_[uir_v1_settling] > allowed_ ? uir_v1_end_trial(trial_, 0) : trial_->original_;
    }
    if (lap_ < uir_v1_laps)
        return !trial_->original_;
    unsigned long challenge_ = starts_[uir_v1_resettling] - starts_[uir_v1_challenge];
    unsigned long after_ = now_ - starts_[uir_v1_afterwards], holder_ = before_ < after_ ? before_ : after_;
    /* The original must win clearly, to take the region and to keep it. */
    return uir_v1_end_trial(trial_, trial_->original_ ? 100 * holder_ > 99 * challenge_ : 100 * challenge_ < 97 * holder_);
}

static __inline__ int uir_v1_prefers_fast(struct uir_v1_trial *trial_, unsigned long (*clock_)(void)) {
    unsigned rest_ = uir_v1_least_rest + trial_->rest_, call_ = trial_->calls_++;
    return __builtin_expect(call_ < rest_, 1) ? !trial_->original_ : uir_v1_try(trial_, call_ - rest_, clock_());
}
