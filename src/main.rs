use std::process::ExitCode;

fn main() -> ExitCode {
    env_logger::init_from_env("UIRC_DEBUG");
    uirc_c::command::main(std::env::args_os())
}
