//! Turns the features `dsp` and `helium` into `cfg`s, on the targets that can have those
//! instructions. Stable Rust does not show them as target features.

use std::env;

fn main() {
    let target = env::var("TARGET").expect("Cargo sets TARGET");
    let extensions: [(&str, &[&str]); 2] =
        [("dsp", &["thumbv7em-", "thumbv8m.main-"]), ("helium", &["thumbv8m.main-none-eabihf"])];
    for (name, targets) in extensions {
        println!("cargo::rustc-check-cfg=cfg({name})");
        let is_chosen = env::var_os(format!("CARGO_FEATURE_{}", name.to_uppercase())).is_some();
        if is_chosen && targets.iter().any(|prefix| target.starts_with(prefix)) {
            println!("cargo::rustc-cfg={name}");
            println!("cargo::metadata={name}=1");
            if let Some(cause) = conflict(name) {
                println!("cargo::error=detprep's feature `{name}` {cause}");
            }
        }
    }
    println!("cargo::rerun-if-changed=build.rs");
}

/// Why the build's flags rule out an extension, and what to do about it.
fn conflict(extension: &str) -> Option<String> {
    let flags = env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
    // Of an option that is given twice, the last counts.
    let value =
        |option: &str| flags.rsplit('\x1f').find_map(|flag| Some(flag.split_once(option)?.1));
    let reserves_r9 = flags.contains("+reserve-r9")
        || value("relocation-model=").is_some_and(|model| model.ends_with("rwpi"));
    match (extension, value("target-cpu=")) {
        ("dsp", _) if reserves_r9 => Some(
            "needs the register r9, which these flags reserve: build with \
             `-Crelocation-model=static` and no `+reserve-r9`, or without `dsp` and `helium`"
                .into(),
        ),
        ("helium", Some(cpu @ ("cortex-m33" | "cortex-m35p" | "star-mc1"))) => Some(format!(
            "needs Helium, which {cpu} lacks: use `dsp` instead, or set `-Ctarget-cpu=cortex-m55`"
        )),
        _ => None,
    }
}
