//! The allocator of every binary. A library leaves that choice to its caller.

/// Workers allocate what the serial stage frees, which the system's allocator is slow at.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
