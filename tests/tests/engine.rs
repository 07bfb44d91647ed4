//! The engine against LiteRT's reference kernels: on the host, and with DSP and Helium.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use detprep::model::{Compiled, Tflite};
use detprep_tests::{can_emulate, can_use_litert, reference};
use xtask::device::{Board, litert, network};

/// How far a count may rise. A fall of more fails too, or a later rise could hide in it.
const TOLERANCE: f64 = 0.03;

/// A model, its instructions on M4 and M55, and its arena.
const RECORDED: [(&str, [u32; 2], usize); 5] = [
    ("yunet_s", [27_160_000, 8_160_000], 74_880),
    ("fomo_face_detection", [10_720_000, 4_230_000], 41_664),
    ("yolov8n_192", [334_400_000, 58_400_000], 123_268),
    ("blazeface_128", [46_570_000, 14_210_000], 74_628),
    ("anchor_yolo_192", [58_810_000, 11_880_000], 118_276),
];

/// A model, and some inputs with the outputs that LiteRT gives.
struct Case {
    name: String,
    model: Compiled,
    runs: Vec<(Vec<i8>, Vec<Vec<u8>>)>,
}

impl Case {
    fn read(folder: &Path) -> Self {
        let model = Tflite::read(&folder.join("model.tflite")).and_then(|file| file.compile());
        let model = model.unwrap_or_else(|error| panic!("{error}"));
        let read = |name: String| fs::read(folder.join(name));
        let run = |run: usize| {
            let input = model.engine_input(&read(format!("input-{run}.bin")).ok()?);
            let outputs = (0..).map_while(|output| read(format!("output-{run}-{output}.bin")).ok());
            Some((input, outputs.collect()))
        };
        let runs: Vec<_> = (0..).map_while(run).collect();
        assert!(!runs.is_empty());
        Self { name: folder.file_name().unwrap().display().to_string(), model, runs }
    }
}

/// The cases that `make` puts in a folder.
fn cases(make: impl Fn(&str)) -> Vec<Case> {
    let folder = tempfile::tempdir().unwrap();
    make(folder.path().to_str().unwrap());
    let mut cases: Vec<_> =
        fs::read_dir(&folder).unwrap().map(|entry| Case::read(&entry.unwrap().path())).collect();
    cases.sort_by(|a, b| a.name.cmp(&b.name));
    cases
}

/// `DETPREP_GRAPHS=SEED,COUNT` tries others.
static RANDOM: LazyLock<Vec<Case>> = LazyLock::new(|| {
    let choice = std::env::var("DETPREP_GRAPHS").unwrap_or("0,800".into());
    let (seed, count) = choice.split_once(',').unwrap();
    let cases = cases(|folder| {
        litert::models(["random", folder, "--seed", seed, "--count", count]).unwrap()
    });
    assert_eq!(cases.len().to_string(), count);
    cases
});

/// Real models, and two with random weights in the shape of real ones. One input each.
static DETECTORS: LazyLock<Vec<Case>> = LazyLock::new(|| {
    let mut cases = cases(|folder| {
        litert::models(["shaped", folder]).unwrap();
        let Some(models) = reference("data/models") else { return };
        for name in ["fomo_face_detection", "yolov8n_192", "yunet_s"] {
            let (model, case) =
                (models.join(format!("{name}.tflite")), Path::new(folder).join(name));
            litert::models([Path::new("answer"), &model, &case]).unwrap();
        }
    });
    cases.iter_mut().for_each(|case| case.runs.truncate(1));
    cases
});

/// Holds every run against LiteRT's, and gives its instructions. No board is the host.
fn assert_equals_litert(board: Option<Board>, cases: &[Case]) -> Vec<u32> {
    let runs: Vec<_> =
        cases.iter().flat_map(|case| case.runs.iter().map(move |run| (case, run))).collect();
    let jobs: Vec<_> = runs.iter().map(|(case, (input, _))| (&case.model, &input[..])).collect();
    let (outputs, counts): (Vec<_>, _) = match board {
        Some(board) => network::on_board(board, &jobs)
            .unwrap()
            .into_iter()
            .map(|run| (run.outputs, run.instructions))
            .unzip(),
        None => (jobs.iter().map(|(model, input)| model.run(input)).collect(), Vec::new()),
    };
    let differs = |((case, (_, expected)), outputs): &(&(&Case, &(_, _)), Vec<i8>)| {
        case.model.declared_outputs(outputs) != *expected
    };
    let mut wrong: Vec<_> =
        runs.iter().zip(outputs).filter(differs).map(|((case, _), _)| &case.name).collect();
    wrong.dedup();
    assert!(
        wrong.is_empty(),
        "{} of {} models differ on {board:?}: {wrong:#?}",
        wrong.len(),
        cases.len()
    );
    counts
}

fn random_graphs(board: Option<Board>) {
    if can_use_litert() && board.is_none_or(can_emulate) {
        assert_equals_litert(board, &RANDOM);
    }
}

#[test]
fn random_graphs_on_the_host() {
    random_graphs(None);
}

#[test]
fn random_graphs_with_dsp() {
    random_graphs(Some(Board::M4));
}

#[test]
fn random_graphs_with_helium() {
    random_graphs(Some(Board::M55));
}

#[test]
fn random_graphs_on_risc_v() {
    random_graphs(Some(Board::Rv32));
}

#[test]
fn the_random_graphs_have_every_operator() {
    if can_use_litert() {
        let is_tried = |name: &str| {
            RANDOM.iter().filter(|case| case.model.operators.contains_key(name)).count() >= 5
        };
        assert_eq!(
            detprep::model::operators().filter(|name| !is_tried(name)).collect::<Vec<_>>(),
            [""; 0]
        );
    }
}

#[test]
fn detectors_on_the_host() {
    if can_use_litert() {
        assert_equals_litert(None, &DETECTORS);
    }
}

fn detectors_keep_their_counts(board: Board) {
    if !(can_use_litert() && can_emulate(board)) {
        return;
    }
    let mut moved = Vec::new();
    for (case, count) in DETECTORS.iter().zip(assert_equals_litert(Some(board), &DETECTORS)) {
        let (name, arena) = (&case.name, case.model.model().arena_bytes());
        let line = format!("{name} on {board}: {count} instructions, an arena of {arena} bytes");
        println!("{line}");
        let (_, counts, recorded_arena) = RECORDED.iter().find(|own| own.0 == name).unwrap();
        let ratios = [
            f64::from(count) / f64::from(counts[usize::from(board == Board::M55)]),
            arena as f64 / *recorded_arena as f64,
        ];
        if ratios.iter().any(|ratio| (ratio - 1.0).abs() > TOLERANCE) {
            moved.push(line);
        }
    }
    assert!(moved.is_empty(), "not as recorded: {moved:#?}");
}

#[test]
fn detectors_with_dsp() {
    detectors_keep_their_counts(Board::M4);
}

#[test]
fn detectors_with_helium() {
    detectors_keep_their_counts(Board::M55);
}
