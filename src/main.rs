use std::process::ExitCode;

fn main() -> ExitCode {
    uirc_c::command::main(std::env::args_os())
}
