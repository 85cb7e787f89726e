//! For the services' build scripts: links a release build so that little of it is ever in memory.
//!
//! Linux maps a program 64 KiB at a time. A service calls about a third of its functions, but left in the compiler's
//! order, some of those are in every piece.

use std::path::Path;
use std::{env, fs, io};

/// The beginnings of symbols, written by `make order`. One that is missing or out of date costs only memory.
const HOT_FUNCTIONS: &str = include_str!("../hot-functions.txt");

pub fn compactly() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let is = |variable, value| env::var(variable).is_ok_and(|it| it == value);
    if !is("PROFILE", "release") || !is("CARGO_CFG_TARGET_OS", "linux") {
        return Ok(());
    }
    // A line for each keeps the list's order, which is by module: a feature that isn't used stays unmapped.
    let sections = HOT_FUNCTIONS.lines().map(|name| format!("*(.text.{name}* .text.unlikely.{name}*)\n"));
    let script = Path::new(&env::var("OUT_DIR").map_err(io::Error::other)?).join("order.ld");
    fs::write(
        &script,
        format!("SECTIONS {{ .text.hot : {{\n{}}} }} INSERT BEFORE .text;", String::from_iter(sections)),
    )?;
    println!("cargo::rustc-link-arg-bins=-T{}", script.display());
    // The loader reads all relocations, which are 500 KiB unpacked. It takes glibc 2.36, as in Debian 12.
    println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    Ok(())
}
