//! The `tg-diff` binary.

fn main() -> std::process::ExitCode {
    tracegate::cli::main::<tracegate::cli::Diff>()
}
