//! The `tg-fp` binary.

mod allocator;

fn main() -> std::process::ExitCode {
    tracegate::cli::fp()
}
