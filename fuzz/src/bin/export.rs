#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| zhin_inspect::fuzz::export(bytes));
