//! Seeded choices.

use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::{Config, RngSeed, TestRunner};

pub struct Dice(TestRunner);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(TestRunner::new(Config { rng_seed: RngSeed::Fixed(seed), failure_persistence: None, ..Config::default() }))
    }

    pub fn below(&mut self, count: usize) -> usize {
        (0..count).new_tree(&mut self.0).unwrap().current()
    }

    pub fn percent(&mut self, chance: usize) -> bool {
        self.below(100) < chance
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    /// One of the choices that `|` with a space on each side separates. `||` is left alone.
    pub fn one_of(&mut self, choices: &'static str) -> &'static str {
        self.pick(&choices.split(" | ").collect::<Vec<_>>())
    }

    pub fn weighted<T: Copy>(&mut self, choices: &[(usize, T)]) -> T {
        self.pick(&choices.iter().flat_map(|&(weight, choice)| std::iter::repeat_n(choice, weight)).collect::<Vec<_>>())
    }

    /// `count` different numbers below `limit`, in any order.
    pub fn distinct(&mut self, count: usize, limit: usize) -> Vec<usize> {
        let mut left: Vec<_> = (0..limit).collect();
        (0..count.min(limit)).map(|_| left.remove(self.below(left.len()))).collect()
    }
}
