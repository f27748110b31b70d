//! The `tg-collect` binary.

fn main() -> std::process::ExitCode {
    tracegate::cli::main::<tracegate::cli::Collect>()
}
