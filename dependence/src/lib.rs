//! Exact dependence analysis of UIR loop nests.
