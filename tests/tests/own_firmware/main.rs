//! A user's own firmware gives the host's bytes, however it is built and wherever it is linked.

#[path = "project/jobs.rs"]
mod jobs;

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use detprep::model::Tflite;
use detprep_tests::{can_detect, can_emulate};
use xtask::device::own_project::{Options, Project};
use xtask::device::{Board, Format, Photo, Setting, application, litert};

const M4: Options = Options {
    board: Board::M4,
    target: "thumbv7em-none-eabihf",
    feature: "dsp",
    opt_level: "3",
    lto: false,
    flags: &[],
};
const M55: Options =
    Options { board: Board::M55, target: "thumbv8m.main-none-eabihf", feature: "helium", ..M4 };
const M4_CPU: &[&str] = &["-Ctarget-cpu=cortex-m4"];
const M55_CPU: &[&str] = &["-Ctarget-cpu=cortex-m55"];
const SMALL: &str = r#""s""#;
const SMALLEST: &str = r#""z""#;

/// Random graphs, which reach the loops that the detector does not.
const GRAPHS: &str = "150";
/// The stack that the docs promise is enough, without and with optimisation.
const MOST_STACK: [usize; 2] = [16 << 10, 8 << 10];

/// The project with its input files, and what each of its output files must hold.
struct Trial {
    project: Project,
    expected: [(&'static str, Vec<u8>); 4],
}

impl Trial {
    fn new() -> Option<Self> {
        if !(can_emulate(Board::M4) && can_emulate(Board::M55) && can_detect()) {
            return None;
        }
        let setting = Setting::yunet(Format::Rgb565).unwrap();
        let sources = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/own_firmware/project");
        let project = Project::new(&setting, &sources).unwrap();

        let photo = Photo::sample("skimage/data/astronaut.png").unwrap();
        let frame = photo.frame(Format::Rgb565).unwrap();
        fs::write(project.folder().join("frame"), &frame).unwrap();
        let answer = application::on_host(&setting, &[Some(frame)]).unwrap().remove(0).unwrap();
        let [face] = answer.detections[..] else { panic!("the photo has one face") };
        let face = [face.bbox.x1, face.bbox.y1, face.bbox.x2, face.bbox.y2, face.score];

        let mut tensors = Vec::new();
        jobs::run_all(&mut vec![0; 1 << 20], |tensor| tensors.extend(tensor));
        let expected = [
            ("outputs", bytemuck::cast_vec(answer.outputs)),
            ("boxes", bytemuck::cast_slice(&face).to_vec()),
            ("tensors", tensors),
            ("answers", write_graphs(&project.folder().join("graphs"))),
        ];
        Some(Self { project, expected })
    }

    /// Builds and runs it with detprep's functions where they fall, and again with each two bytes on.
    fn check(&self, options: &Options) -> Result<(), String> {
        let first = self.build_and_run(options, &[])?;
        let moved = first.iter().map(|(name, offset)| (name.clone(), 2 - offset));
        let second = self.build_and_run(options, &moved.collect::<Vec<_>>())?;

        // With a named processor and no aim for size, the compiler puts every function on a word.
        let is_aligned = [M4_CPU, M55_CPU].contains(&options.flags)
            && ![SMALL, SMALLEST].contains(&options.opt_level)
            && first.values().all(|&offset| offset == 0);
        let jumps: Vec<_> = first.keys().filter(|name| name.contains("multiply_group")).collect();
        let has_both = jumps.iter().all(|&name| first[name] != second[name]);
        let count = first.iter().filter(|(name, offset)| second[*name] != **offset).count();
        println!("{count} of {} functions ran at both alignments", first.len());
        if jumps.is_empty() || !(has_both || is_aligned) {
            return Err("the loops with a computed jump did not run at both alignments".into());
        }
        Ok(())
    }

    /// How far past a word each of detprep's functions starts.
    fn build_and_run(
        &self,
        options: &Options,
        placed: &[(String, u64)],
    ) -> Result<HashMap<String, u64>, String> {
        let elf = self.project.build(options, placed).map_err(|error| error.to_string())?;
        let printed = self.project.run(options.board, &elf).map_err(|error| error.to_string())?;
        for (name, expected) in &self.expected {
            let file = self.project.folder().join(name);
            if fs::read(&file).unwrap() != *expected {
                return Err(format!("its {name} are not the host's"));
            }
            fs::remove_file(file).unwrap();
        }
        let stack: usize = printed.trim().parse().unwrap();
        let flash = elf.footprint().unwrap().flash;
        println!("{options:?}: {flash} bytes of flash and {stack} of stack");
        if stack > MOST_STACK[usize::from(options.opt_level != "0")] {
            return Err(format!("it takes {stack} bytes of stack"));
        }
        let own = elf.functions().unwrap().into_iter().filter(|(name, _)| name.contains("detprep"));
        Ok(own.map(|(name, address)| (name, address % 4)).collect())
    }

    fn check_all(&self, builds: impl IntoIterator<Item = Options>) {
        let failure = |options| self.check(&options).err().map(|why| format!("{options:?}: {why}"));
        let failures: Vec<_> = builds.into_iter().filter_map(failure).collect();
        assert!(failures.is_empty(), "{}", failures.join("\n"));
    }
}

/// Writes the graphs and their inputs as the firmware reads them, and gives the host's outputs.
fn write_graphs(file: &Path) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    litert::models(["random", folder.path().to_str().unwrap(), "--count", GRAPHS]).unwrap();
    let (mut graphs, mut answers) = (Vec::<u8>::new(), Vec::new());
    for case in fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()) {
        let model = Tflite::read(&case.join("model.tflite")).unwrap().compile().unwrap();
        let input = model.engine_input(&fs::read(case.join("input-0.bin")).unwrap());
        graphs.extend((model.words().len() as u32).to_le_bytes());
        graphs.extend(bytemuck::cast_slice::<_, u8>(model.words()));
        graphs.extend(bytemuck::cast_slice::<_, u8>(&input));
        answers.extend(model.run(&input));
    }
    graphs.extend([0; 4]);
    fs::write(file, graphs).unwrap();
    bytemuck::cast_vec(answers)
}

#[test]
fn common_builds() {
    let Some(trial) = Trial::new() else { return };
    trial.check_all([
        M4,
        Options { opt_level: SMALLEST, lto: true, flags: M4_CPU, ..M4 },
        Options { opt_level: "0", ..M55 },
        Options { opt_level: SMALL, flags: M55_CPU, ..M55 },
    ]);

    for (options, advice) in [
        (Options { flags: &["-Crelocation-model=rwpi"], ..M4 }, "`-Crelocation-model=static`"),
        (Options { flags: &["-C", "target-cpu=cortex-m33"], ..M55 }, "use `dsp` instead"),
    ] {
        let error = trial.project.build(&Options { opt_level: "0", ..options }, &[]).unwrap_err();
        assert!(error.to_string().contains(advice), "{error}");
    }
}

#[test]
#[ignore = "it takes several minutes, so only `cargo xtask test --full` runs it"]
fn every_build() {
    let Some(trial) = Trial::new() else { return };
    let mut builds = Vec::new();
    for (board, cpu) in [(M4, M4_CPU), (M55, M55_CPU)] {
        for opt_level in ["0", "3", SMALL, SMALLEST] {
            for (lto, flags) in [(false, &[][..]), (true, &[]), (false, cpu), (true, cpu)] {
                builds.push(Options { opt_level, lto, flags, ..board });
            }
        }
    }
    builds.extend([
        Options { opt_level: "0", target: "thumbv7em-none-eabi", ..M4 },
        Options { opt_level: SMALL, target: "thumbv8m.main-none-eabi", feature: "dsp", ..M55 },
        Options { opt_level: "2", feature: "dsp", ..M55 },
        Options { opt_level: "1", flags: &["-Cforce-frame-pointers=yes"], ..M4 },
        Options { flags: &["-Cdebug-assertions=yes", "-Ccodegen-units=1"], ..M55 },
    ]);
    trial.check_all(builds);
}
