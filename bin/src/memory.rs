//! How the process gets its memory.

/// Actors and their messages are many small allocations, which the system's allocator makes slowly.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Huge pages halve a large node's restart, and double a small process's memory. Child processes inherit the choice.
#[cfg(target_os = "linux")]
pub(crate) fn allow_huge_pages(allowed: bool) {
    rustix::thread::disable_transparent_huge_pages(!allowed).ok();
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn allow_huge_pages(_: bool) {}
