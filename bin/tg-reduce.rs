//! The `tg-reduce` binary.

fn main() -> std::process::ExitCode {
    tracegate::cli::main::<tracegate::cli::Reduce>()
}
