//! The `tg-golden` binary.

mod allocator;

fn main() -> std::process::ExitCode {
    tracegate::cli::golden()
}
