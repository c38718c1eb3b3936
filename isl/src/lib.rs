//! A small safe wrapper of libisl.
