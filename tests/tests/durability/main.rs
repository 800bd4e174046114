//! The whole runtime on real redb: power loss, damaged and newer records, and a file of the first format.

mod damage;
#[path = "../../../storage/tests/store/disk.rs"]
#[expect(dead_code, reason = "the store's own tests use the rest")]
mod disk;
mod format_1;
mod newer;
mod power;
mod world;
