//! The `tg-show` binary.

mod allocator;

fn main() -> std::process::ExitCode {
    tracegate::cli::show()
}
