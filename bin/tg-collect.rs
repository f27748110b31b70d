//! The `tg-collect` binary.

mod allocator;

fn main() -> std::process::ExitCode {
    tracegate::cli::collect()
}
