//! The `tg-drift` binary.

mod allocator;

fn main() -> std::process::ExitCode {
    tracegate::cli::drift()
}
