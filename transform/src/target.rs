//! Facts about the machines that the output runs on. Times are in cycles.

use uir::Isa;

pub struct Registers {
    pub bytes: u32,
    pub count: u32,
    /// The narrowest element that one instruction can load and store under a mask.
    pub masked_from: Option<u32>,
}

pub const fn registers(isa: Isa) -> Registers {
    match isa {
        Isa::Baseline => Registers { bytes: 16, count: 16, masked_from: None },
        Isa::Avx2 => Registers { bytes: 32, count: 16, masked_from: Some(4) },
        Isa::Avx512 => Registers { bytes: 64, count: 32, masked_from: Some(1) },
    }
}

/// One schedule serves every instruction set, so its tiles are sized for the widest.
pub const WIDEST: Registers = registers(Isa::Avx512);

/// How many vectors an outer loop keeps in flight, to hide the latency of an addition.
pub const VECTORS_IN_FLIGHT: u32 = 4;
/// The same for scalars.
pub const SCALARS_IN_FLIGHT: u32 = 8;
/// How many rows the hardware prefetches well side by side.
pub const STREAMS: i64 = 8;

/// How many steps of a sum are packed at once. A strip of them takes a fraction of the second cache.
pub const PANEL_STEPS: i64 = 512;

pub const LINE_BYTES: f64 = 64.0;
pub const PAGE_BYTES: u32 = 4096;

pub struct Cache {
    /// What a working set can count on, which is less than the cache's size.
    pub bytes: f64,
    /// The cost of a line that misses, in a long sequential run.
    pub miss: f64,
}

pub const CACHES: [Cache; 3] =
    [Cache { bytes: 28e3, miss: 1.5 }, Cache { bytes: 600e3, miss: 2.5 }, Cache { bytes: 16e6, miss: 3.0 }];

pub const CYCLES_PER_NANOSECOND: f64 = 3.5;
/// A fork and join with a warm pool, and the cache lines that change hands because of it.
pub const FORK: f64 = 3000.0;
/// The gain that the cost model expects of threads. It is modest, so that no schedule gives up much for them.
pub const THREAD_GAIN: f64 = 2.5;
/// The guard, and the calls that lead to the fast code.
pub const ENTRY: f64 = 40.0;
