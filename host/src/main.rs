fn main() -> std::process::ExitCode {
    oarlock::main()
}
