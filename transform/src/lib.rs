//! Schedules and vectorizes UIR.
