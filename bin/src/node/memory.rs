//! How the node gets its memory.

use std::path::Path;

/// Actors and their messages are many small allocations, which the system's allocator makes slowly.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Huge pages halve a large node's restart, and double a small node's memory. Commands inherit the choice.
#[cfg(target_os = "linux")]
pub(super) fn choose_pages(store: &Path) {
    const LARGE_STORE_BYTES: u64 = 48 << 20;
    if !store.metadata().is_ok_and(|store| store.len() >= LARGE_STORE_BYTES) {
        rustix::thread::disable_transparent_huge_pages(true).ok();
    }
}

#[cfg(not(target_os = "linux"))]
pub(super) fn choose_pages(_: &Path) {}
