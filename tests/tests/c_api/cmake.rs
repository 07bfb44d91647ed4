//! The folder for CMake: which library it picks, and the C example built through it.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use detprep::Preset;
use detprep_core::{Kernel, PixelFormat, Plan, Rows, Size};
use detprep_tests::can_compile_c;
use tempfile::{TempDir, tempdir};
use xtask::device::capi::Processor::{self, *};
use xtask::device::capi::{Bundle, Example};

fn bundle(processors: &[Processor]) -> Option<(Bundle, TempDir)> {
    let folder = tempdir().unwrap();
    can_compile_c().then(|| (Bundle::build(processors, None, folder.path()).unwrap(), folder))
}

/// The example's input, and the tensor that the host makes of it.
fn example() -> (Example, Vec<u8>) {
    let (preset, format) = (Preset::named("yunet").unwrap(), PixelFormat::Rgb565Le);
    let plan = Plan::new(&preset.recipe(), Size::new(320, 240)).unwrap();
    let frame: Vec<_> = (0..320 * 240 * 2_u64).map(|at| (at * at % 251) as u8).collect();
    let (mut scratch, mut tensor) =
        (vec![0; plan.scratch_bytes(format)], vec![0; plan.tensor_len()]);
    Kernel::new(&plan, format, &mut scratch).unwrap().run(Rows::new(&frame), &mut tensor).unwrap();
    (Example { recipe_h: preset.to_c(), frame }, tensor)
}

fn instructions(printed: &str) -> u32 {
    printed.lines().find_map(|line| line.strip_prefix("instructions: ")).unwrap().parse().unwrap()
}

/// Links a call of the library, and has the linker say which of an archive's members it took.
fn link(folder: &Path, flags: &str) -> Output {
    let (processor, archive) = if flags.contains("rv") { (Rv32, "riscv") } else { (M0, "arm") };
    let program =
        "#include \"detprep.h\"\nconst char *_start(void) { return detprep_message(0); }\n";
    fs::write(folder.join("call.c"), program).unwrap();
    let mut gcc = Command::new(processor.compiler().unwrap());
    gcc.args(flags.split(' ')).args([
        "-ffreestanding",
        "-nostdlib",
        "-Wundef",
        "-Werror",
        "call.c",
    ]);
    gcc.args(["-Wl,--fatal-warnings,-t,-t", "-L", archive, "-ldetprep"]);
    gcc.current_dir(folder).output().unwrap()
}

#[test]
fn the_example_is_exact_and_fast_wherever_the_flags_are_set() {
    let Some((bundle, folder)) = bundle(&[M4, M4Soft, M33Softfp, Rv32]) else { return };
    let (example, tensor) = example();
    let in_cache = |processor: Processor| {
        let build = folder.path().join(processor.to_string());
        let printed = bundle.run_example(processor, &example, &build).unwrap();
        assert!(fs::read(build.join("tensor.bin")).unwrap() == tensor, "{processor}");
        instructions(&printed)
    };
    let on_target = |processor: Processor| {
        let (build, flags) = (tempdir().unwrap(), format!("-DFLAGS={}", processor.flags()));
        example.write_to(build.path()).unwrap();
        bundle.make(Path::new("tests/c/sdk"), processor, &[flags], build.path()).unwrap();
        let printed = processor.run(&build.path().join("example"), build.path()).unwrap();
        assert!(fs::read(build.path().join("tensor.bin")).unwrap() == tensor, "{processor}");
        instructions(&printed)
    };

    let hard = in_cache(M4);
    for count in [in_cache(M33Softfp), on_target(M4), on_target(M4Soft)] {
        assert!(count.abs_diff(hard) < hard / 20, "{count} instructions against {hard}");
    }
    assert!(on_target(Rv32) > hard);
}

#[test]
fn each_projects_flags_get_their_library_or_a_reason() {
    let all = Processor::ALL;
    let Some((_, folder)) = bundle(&all) else { return };
    let others = [
        // The Pico SDK.
        (M0, "-mcpu=cortex-m0plus -mthumb"),
        (M33Softfp, "-mcpu=cortex-m33 -march=armv8-m.main+fp+dsp -mfloat-abi=softfp -mcmse"),
        (M33, "-mcpu=cortex-m33 -march=armv8-m.main+fp+dsp -mfloat-abi=hard -mcmse"),
        (Rv32, "-march=rv32imac_zicsr_zifencei_zba_zbb_zbs_zbkb -mabi=ilp32"),
        // STM32CubeMX.
        (M4, "-mcpu=cortex-m4 -mfpu=fpv4-sp-d16 -mfloat-abi=hard"),
        (M4, "-mcpu=cortex-m7 -mfpu=fpv5-sp-d16 -mfloat-abi=hard"),
        (M7, "-mcpu=cortex-m7 -mfpu=fpv5-d16 -mfloat-abi=hard"),
        (M33, "-mcpu=cortex-m33 -mfpu=fpv4-sp-d16 -mfloat-abi=hard"),
        (M0, "-mcpu=cortex-m3"),
        // Zephyr, which leaves the FPU off unless it is asked for.
        (M4Soft, "-mcpu=cortex-m4 -mthumb"),
        (M4Soft, "-mcpu=cortex-m33 -mthumb"),
        (M4Soft, "-mcpu=cortex-m7 -mfpu=fpv5-d16 -mfloat-abi=softfp"),
        // Others.
        (M0, "-mcpu=cortex-m23"),
        (M0, "-mcpu=cortex-m33+nodsp"),
        (M33, "-mcpu=cortex-m55+nomve -mfloat-abi=hard"),
        (M33, "-mcpu=cortex-m55+nomve.fp -mfloat-abi=hard"),
        (M33Softfp, "-mcpu=cortex-m55 -mfloat-abi=softfp"),
        (Rv32, "-march=rv32imc -mabi=ilp32"),
    ];
    for (processor, flags) in all.map(|own| (own, own.flags())).into_iter().chain(others) {
        let Output { status, stdout, stderr } = link(folder.path(), flags);
        assert!(status.success(), "{flags}: {}", String::from_utf8_lossy(&stderr));
        let member = format!("libdetprep.a){}.o", processor.to_string().replace('-', "_"));
        let trace = String::from_utf8(stdout).unwrap();
        assert!(trace.contains(&member), "{flags}: {trace}");
    }

    for (flags, reason) in [
        ("-mthumb", "no -mcpu or -march names a Cortex-M"),
        ("-mcpu=cortex-a7", "no -mcpu or -march names a Cortex-M"),
        ("-mcpu=cortex-m4 -mbig-endian", "little-endian"),
        ("-mcpu=cortex-m33+nodsp -mfloat-abi=hard", "hard float without DSP"),
        ("-mcpu=cortex-m55+nofp -mfloat-abi=hard", "hard float without an FPU"),
        ("-march=rv32imafc -mabi=ilp32f", "for -mabi=ilp32"),
        ("-march=rv64imac -mabi=lp64", "for -mabi=ilp32"),
        ("-march=rv32ic -mabi=ilp32", "M and C extensions"),
    ] {
        let error = String::from_utf8(link(folder.path(), flags).stderr).unwrap();
        assert!(error.contains(reason), "{flags}: {error}");
    }
}

#[test]
fn a_library_that_was_not_built_is_asked_for_by_name() {
    let Some((bundle, folder)) = bundle(&[M4]) else { return };
    let error = bundle.run_example(M33Softfp, &example().0, &folder.path().join("build"));
    let error = error.unwrap_err().to_string();
    assert!(error.contains("cargo xtask capi --cmake --board m33-softfp"), "{error}");
}

#[test]
fn a_projects_own_cmake_file_is_not_overwritten() {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("CMakeLists.txt"), "project(mine)\n").unwrap();
    assert!(Bundle::build(&[], None, folder.path()).is_err());
    assert_eq!(fs::read(folder.path().join("CMakeLists.txt")).unwrap(), b"project(mine)\n");
}
