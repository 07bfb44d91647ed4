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
        }
    }
    println!("cargo::rerun-if-changed=build.rs");
}
