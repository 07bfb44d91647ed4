//! Follows the core's choice of `dsp` and `helium`.

fn main() {
    for name in ["dsp", "helium"] {
        println!("cargo::rustc-check-cfg=cfg({name})");
        if std::env::var_os(format!("DEP_DETPREP_CORE_{}", name.to_uppercase())).is_some() {
            println!("cargo::rustc-cfg={name}");
        }
    }
    println!("cargo::rerun-if-changed=build.rs");
}
