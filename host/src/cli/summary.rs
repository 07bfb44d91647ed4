//! What `batches` and `preview` say when they end.

use std::fmt::{self, Display};
use std::path::Path;
use std::time::Duration;

use crate::Loader;
use crate::fault::{by_kind, printable};
use crate::roidb::Task;

pub(super) struct Report<'a> {
    pub dataset: Option<&'a Path>,
    pub loader: &'a Loader,
    pub elapsed: Option<Duration>,
    pub out: Option<&'a Path>,
}

/// A number with its noun.
pub(super) fn count(number: usize, one: &str, many: &str) -> String {
    format!("{number} {}", if number == 1 { one } else { many })
}

impl Display for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (roidb, summary, left_out) =
            (self.loader.roidb(), self.loader.summary(), self.loader.left_out());
        let mut line = |label: &str, text: &dyn Display| {
            writeln!(f, "{label:<9} {}", printable(&text.to_string()))
        };

        let name = self.dataset.map_or("generated shapes".into(), Path::to_string_lossy);
        let images = count(roidb.records.len(), "image", "images");
        let classes = count(roidb.classes.len().saturating_sub(1), "class", "classes");
        line("Dataset", &format!("{name}, split {}: {images}, {classes}", roidb.split))?;
        let batches = count(summary.batches, "batch", "batches");
        let samples = count(summary.samples, "sample", "samples");
        let labels = match roidb.task {
            Task::Detection => count(summary.boxes, "box", "boxes"),
            Task::Segmentation => count(summary.samples, "mask", "masks"),
        };
        line("Made", &format!("{batches}: {samples}, {labels}"))?;

        let reasons = [
            (left_out.empty_images, "image with no objects", "images with no objects", "empty"),
            (left_out.crowd_regions, "crowd region", "crowd regions", "crowd"),
            (left_out.difficult_objects, "difficult object", "difficult objects", "difficult"),
        ];
        for (number, one, many, key) in reasons.into_iter().filter(|reason| reason.0 > 0) {
            line(
                "Left out",
                &format!("{} (--set {key}=true brings them in)", count(number, one, many)),
            )?;
        }
        for (kind, faults) in by_kind(&self.loader.mended()) {
            line(
                "Mended",
                &format!("{}: {} (`detprep check` names them)", kind.description(), faults.len()),
            )?;
        }
        let skipped = self.loader.skipped();
        if !skipped.is_empty() {
            line("Skipped", &count(skipped.len(), "bad image", "bad images"))?;
            skipped.iter().try_for_each(|fault| line("", fault))?;
        }
        if !summary.lost.is_empty() {
            line(
                "Lost",
                &format!("{} to the recipe's geometry", count(summary.lost.len(), "box", "boxes")),
            )?;
            summary.lost.iter().try_for_each(|lost| line("", lost))?;
        }

        if summary.dropped > 0 {
            line(
                "Dropped",
                &format!(
                    "{} that augmentation cut off or left as slivers",
                    count(summary.dropped, "object", "objects")
                ),
            )?;
        }
        let padding = 100.0 * summary.padding_share();
        line("Padding", &format!("{padding:.1}% of the pixels"))?;
        if let Some(elapsed) = self.elapsed {
            line(
                "Speed",
                &format!("{:.0} images a second", summary.samples as f64 / elapsed.as_secs_f64()),
            )?;
        }
        self.out.map_or(Ok(()), |out| line("Wrote", &out.display()))
    }
}
