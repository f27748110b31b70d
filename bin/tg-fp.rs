//! The `tg-fp` binary.

fn main() -> std::process::ExitCode {
    tracegate::cli::main::<tracegate::cli::Fp>()
}
