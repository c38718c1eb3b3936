//! Reads C and lifts its loops to UIR.
