//! What the runtime stores: its exact records, and on real redb power loss, damage, newer records and the first format.

mod damage;
#[path = "../../../storage/tests/store/disk.rs"]
#[expect(dead_code, reason = "the store's own tests use the rest")]
mod disk;
mod format_1;
mod newer;
mod power;
mod records;
mod world;
