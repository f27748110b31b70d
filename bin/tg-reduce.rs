//! The `tg-reduce` binary.

mod allocator;

fn main() -> std::process::ExitCode {
    tracegate::cli::reduce()
}
