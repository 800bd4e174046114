//! Properties that hold for any input. The seed is fixed, so every run tries the same cases.

mod hostile;
mod parsers;
mod reader;
mod wakes;

use proptest::test_runner::{Config, RngSeed};

fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 300,
        ..Config::default()
    }
}
