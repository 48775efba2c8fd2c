fn main() -> std::process::ExitCode {
    zhin_inspect::run()
}
