//! Hands the chosen board's memory map, and the application's limits, to the linker.

const MEMORY_MAP: &str = cfg_select! {
    feature = "m0" => "microbit",
    any(feature = "m4", feature = "m7") => "mps2",
    feature = "m55" => "mps3",
    feature = "rv32" => "virt",
    _ => compile_error!("choose a board: m0, m4, m7, m55 or rv32"),
};

/// The KiB of RAM that the application may use, and how many of them are kept for its stack.
const APP_BUDGET: (u32, u32) = if cfg!(feature = "jpeg") { (448, 64) } else { (256, 24) };

fn main() -> std::io::Result<()> {
    let out = std::env::var("OUT_DIR").expect("Cargo sets OUT_DIR");
    std::fs::copy(format!("memory/{MEMORY_MAP}.x"), format!("{out}/memory.x"))?;
    println!("cargo::rerun-if-changed=memory");
    println!("cargo::rustc-link-search={out}");
    println!("cargo::rustc-link-arg=-Tlink.x");
    println!("cargo::rustc-link-arg=-Tdefmt.x");

    if cfg!(feature = "unlimited") {
        return Ok(());
    }
    let (ram, stack) = APP_BUDGET;
    std::fs::copy("memory/budget.x", format!("{out}/budget.x"))?;
    println!("cargo::rustc-link-arg-bin=detect=--defsym=_ram_budget={}", ram * 1024);
    println!("cargo::rustc-link-arg-bin=detect=--defsym=_stack_budget={}", stack * 1024);
    println!("cargo::rustc-link-arg-bin=detect=-Tbudget.x");
    Ok(())
}
