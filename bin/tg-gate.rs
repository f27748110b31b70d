//! The `tg-gate` binary.

mod allocator;

fn main() -> std::process::ExitCode {
    tracegate::cli::gate()
}
