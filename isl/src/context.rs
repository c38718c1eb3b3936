//! The context that owns isl's objects, with its limits on effort.

use std::ffi::{c_int, c_ulong, c_void};
use std::sync::atomic::AtomicPtr;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::Duration;

use crate::object::Raw;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("the analysis of this nest passed its limit on effort")]
    Quota,
    #[error("the analysis of this nest was stopped after {} s", PATIENCE.as_secs())]
    Aborted,
    #[error("a number in the analysis of this nest is too large")]
    Overflow,
    #[error("isl rejected an operation")]
    Invalid,
}

pub type Result<T> = std::result::Result<T, Error>;

/// The quota counts operations, not time. This is the last resort for an operation that does not end.
const PATIENCE: Duration = Duration::from_secs(60);

const ON_ERROR_CONTINUE: c_int = 1;

unsafe extern "C" {
    fn isl_ctx_alloc() -> Raw;
    fn isl_ctx_free(context: Raw);
    fn isl_ctx_abort(context: Raw);
    fn isl_ctx_aborted(context: Raw) -> c_int;
    fn isl_ctx_set_max_operations(context: Raw, operations: c_ulong);
    fn isl_ctx_reset_operations(context: Raw);
    fn isl_options_set_on_error(context: Raw, behaviour: c_int) -> c_int;
    fn isl_options_set_ast_build_group_coscheduled(context: Raw, group: c_int) -> c_int;
    fn isl_val_zero(context: Raw) -> Raw;
    fn isl_val_free(value: Raw) -> Raw;
}

pub struct Context {
    pub(crate) raw: Raw,
    watchdog: Option<(mpsc::Sender<()>, JoinHandle<()>)>,
}

impl Context {
    /// After `quota` operations every further one fails, at the same point on every run.
    pub fn new(quota: u32) -> Self {
        // SAFETY: the context is checked before it is configured.
        let raw = unsafe {
            let raw = isl_ctx_alloc();
            assert!(!raw.is_null(), "out of memory");
            isl_options_set_on_error(raw, ON_ERROR_CONTINUE);
            // Statements of one iteration share variables, so they must not be generated in separate copies of a loop.
            isl_options_set_ast_build_group_coscheduled(raw, 1);
            isl_ctx_set_max_operations(raw, quota.into());
            raw
        };
        let (done, waiting) = mpsc::channel();
        let watched = AtomicPtr::<c_void>::new(raw);
        let watchdog = std::thread::spawn(move || {
            if waiting.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout) {
                // SAFETY: `drop` joins this thread before it frees the context, and the call only sets a flag.
                unsafe { isl_ctx_abort(watched.into_inner()) };
            }
        });
        Self { raw, watchdog: Some((done, watchdog)) }
    }

    /// Grants the quota anew.
    pub fn renew(&self) {
        // SAFETY: the context is live.
        unsafe { isl_ctx_reset_operations(self.raw) }
    }

    /// Why an operation gave no object. Later operations on the null object overwrite isl's own record of that.
    pub(crate) fn error(&self) -> Error {
        // SAFETY: the context is live, and the probe is freed.
        unsafe {
            let probe = isl_val_zero(self.raw);
            isl_val_free(probe);
            match (isl_ctx_aborted(self.raw) != 0, probe.is_null()) {
                (true, _) => Error::Aborted,
                (_, true) => Error::Quota,
                _ => Error::Invalid,
            }
        }
    }

    pub(crate) fn truth(&self, answer: c_int) -> Result<bool> {
        if answer < 0 { Err(self.error()) } else { Ok(answer != 0) }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        if let Some((done, watchdog)) = self.watchdog.take() {
            drop(done);
            watchdog.join().expect("the watchdog does not panic");
        }
        // SAFETY: every object borrows the context, so none is left.
        unsafe { isl_ctx_free(self.raw) };
    }
}
