//! The `tg-gate` binary.

fn main() -> std::process::ExitCode {
    tracegate::cli::main::<tracegate::cli::Gate>()
}
