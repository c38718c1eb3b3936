//! Judges from the output of `UIR_TRACE=1` whether a program's hot loops ran on the fast path.

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct FastPath {
    /// The time in the fast code of all regions, over the kernel's time.
    pub share: f64,
    /// Whether that is most of the kernel's time.
    pub taken: bool,
}

impl FastPath {
    pub fn from_trace(stderr: &str, kernel_seconds: f64) -> FastPath {
        let seconds = |line: &str| line.strip_prefix("uir: ")?.rsplit_once(" seconds=")?.1.parse::<f64>().ok();
        // `sum` would give -0.0 for a program without regions.
        let fast = stderr.lines().filter_map(seconds).fold(0.0, |total, seconds| total + seconds);
        // Regions that prepare the data are traced too, but lie outside the kernel's time.
        let share = (fast / kernel_seconds).min(1.0);
        FastPath { share, taken: share > 0.5 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_regions_together_must_take_most_of_the_time() {
        let trace = "seconds 1\nuir: a seconds=9.c:3 fast=1 gpu=0 original=0 seconds=0.250000\n\
                     uir: a.c:9 fast=2 gpu=0 original=4 why=small:4 seconds=0.500000\n";
        let judged = [3.0, 1.0, 0.5].map(|seconds| FastPath::from_trace(trace, seconds));
        assert_eq!(judged.map(|path| (path.share, path.taken)), [(0.25, false), (0.75, true), (1.0, true)]);
        assert_eq!(FastPath::from_trace("seconds 1\n", 1.0).share.to_string(), "0");
    }
}
