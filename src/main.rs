/// Rebuilds make and drop many small strings, which the system's allocator is slow at.
#[cfg(not(target_os = "macos"))]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    zhin_inspect::run()
}
