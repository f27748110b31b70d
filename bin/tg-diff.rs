//! The `tg-diff` binary.

mod allocator;

fn main() -> std::process::ExitCode {
    tracegate::cli::diff()
}
