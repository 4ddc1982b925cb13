//! The `sareplay` command, with the built-in stages.

fn main() -> std::process::ExitCode {
    sareplay::main(sareplay::Registry::new())
}
