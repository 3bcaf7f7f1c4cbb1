fn main() -> std::process::ExitCode {
    ebmc::run_command_line()
}
