//! The report as people read it. The verdict comes last, where a terminal leaves it in view.

use std::fmt::{self, Formatter};

use super::{ClassSummary, Distribution, Identical, Report};
use crate::fault::{Grouped, printable};
use crate::image::IGNORED;
use crate::roidb::{BACKGROUND, Task};

/// How many of each kind of finding are named, unless all are asked for.
const MOST: usize = 50;
const BAR_WIDTH: usize = 30;

/// The alternate form, `{:#}`, names every finding however many there are.
impl fmt::Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let most = if f.alternate() { usize::MAX } else { MOST };
        if !self.layout.is_empty() {
            writeln!(f, "{}", self.layout)?;
        }
        if !self.splits.is_empty() {
            self.write_splits(f)?;
            self.write_classes(f)?;
        }
        write_histogram(f, "Box size after resizing, in pixels", &self.box_sizes, 0)?;
        write_histogram(f, "Box width over height", &self.box_ratios, 2)?;
        write_histogram(f, "Image width over height", &self.image_ratios, 2)?;
        self.write_duplicates(f, most)?;
        for (heading, faults) in [
            ("Mended on loading", &self.mended),
            ("Warnings", &self.warnings),
            ("Faults", &self.faults),
        ] {
            if !faults.is_empty() {
                writeln!(f, "{heading}{}\n", Grouped { faults, most })?;
            }
        }
        match self.faults.len() {
            0 if self.task.is_none() => {
                write!(f, "No faults, but no labels either: this is for evaluation only.")
            }
            0 => write!(f, "Nothing would stop training."),
            1 => write!(f, "1 fault would stop {}.", self.stopped()),
            count => write!(f, "{count} faults would stop {}.", self.stopped()),
        }
    }
}

impl Report {
    fn stopped(&self) -> String {
        let names =
            self.splits.iter().filter(|split| split.stops).map(|split| printable(&split.name));
        match (self.splits.len(), &names.collect::<Vec<_>>()[..]) {
            (0 | 1, _) => "training".into(),
            (_, [only]) => format!("the split {only}"),
            (_, several) => format!("the splits {}", several.join(", ")),
        }
    }

    fn write_splits(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let heading = format!("Split ({})", self.format);
        let mut rows = vec![
            [&heading, "images", "empty", "boxes", "difficult", "crowd", "polygons"]
                .map(String::from)
                .to_vec(),
        ];
        for split in &self.splits {
            rows.push(row(
                &split.name,
                &[
                    split.images,
                    split.empty,
                    split.boxes,
                    split.difficult,
                    split.crowd,
                    split.polygons,
                ],
            ));
        }
        let columns = match self.task {
            Some(Task::Detection) => {
                6 + usize::from(self.splits.iter().any(|own| own.polygons > 0))
            }
            _ => 2,
        };
        rows.iter_mut().for_each(|row| row.truncate(columns));
        write_table(f, &rows)
    }

    fn write_classes(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let is_used = |class: &&ClassSummary| class.counts.iter().any(|&count| count > 0);
        let (used, unused): (Vec<_>, Vec<_>) = self.classes.iter().partition(is_used);
        let Some(last) = used.last() else { return Ok(()) };
        let heading =
            if self.task == Some(Task::Segmentation) { "Masks by class" } else { "Boxes by class" };
        let names = self.splits.iter().map(|split| printable(&split.name));
        let mut rows = vec![[heading.into()].into_iter().chain(names).collect()];
        let digits = last.class.to_string().len();
        for class in used {
            let unnamed = if class.class == usize::from(IGNORED) {
                "(ignored)"
            } else {
                "(not in the class list)"
            };
            let name = class.name.as_deref().unwrap_or(unnamed);
            rows.push(row(&format!("{:digits$} {name}", class.class), &class.counts));
        }
        let unused =
            unused.iter().filter(|class| class.name.as_deref() != Some(BACKGROUND)).count();
        if unused > 0 {
            rows.push(row(&format!("{unused} more, never used"), &[]));
        }
        write_table(f, &rows)
    }

    fn write_duplicates(&self, f: &mut Formatter<'_>, most: usize) -> fmt::Result {
        for overlap in &self.overlaps {
            let heading = format!("Files in both {}", overlap.splits.join(" and "));
            write_list(f, &heading, &overlap.files, most)?;
        }
        let line = |group: &Identical| {
            let images = group.images.iter().map(|image| match self.splits.len() {
                1 => image.file.display().to_string(),
                _ => format!("{} ({})", image.file.display(), image.splits.join(", ")),
            });
            let note = if group.boxes_differ { ", with different boxes" } else { "" };
            images.collect::<Vec<_>>().join(" = ") + note
        };
        for (heading, across) in
            [("Identical images across splits", true), ("Identical images within a split", false)]
        {
            let groups = self.identical.iter().filter(|group| group.across_splits == across);
            write_list(f, heading, &groups.map(line).collect::<Vec<_>>(), most)?;
        }
        Ok(())
    }
}

fn row(name: &str, counts: &[usize]) -> Vec<String> {
    [format!("  {}", printable(name))]
        .into_iter()
        .chain(counts.iter().map(usize::to_string))
        .collect()
}

/// The first column is set to the left, and the others to the right.
fn write_table(f: &mut Formatter<'_>, rows: &[Vec<String>]) -> fmt::Result {
    let width = |column: usize| {
        rows.iter()
            .filter_map(|row| Some(row.get(column)?.chars().count()))
            .max()
            .unwrap_or(0)
            .min(60)
    };
    let widths: Vec<_> = (0..rows[0].len()).map(width).collect();
    for row in rows {
        let mut line = format!("{:1$}", row[0], widths[0]);
        for (cell, width) in row.iter().zip(&widths).skip(1) {
            line += &format!("  {cell:>width$}");
        }
        writeln!(f, "{}", line.trim_end())?;
    }
    writeln!(f)
}

fn write_histogram(
    f: &mut Formatter<'_>,
    heading: &str,
    distribution: &Option<Distribution>,
    decimals: usize,
) -> fmt::Result {
    let Some(Distribution { min, median, max, bins }) = distribution else { return Ok(()) };
    writeln!(f, "{heading}: {min:.decimals$} to {max:.decimals$}, median {median:.decimals$}")?;
    let tallest = bins.iter().map(|bin| bin.count).max().unwrap_or(1);
    let digits = tallest.to_string().len();
    for bin in bins.iter().filter(|bin| bin.from <= *max && bin.to.is_none_or(|to| to > *min)) {
        let range =
            bin.to.map_or(format!("{} and up", bin.from), |to| format!("{} to {to}", bin.from));
        let bar = "█".repeat((bin.count * BAR_WIDTH).div_ceil(tallest));
        writeln!(f, "{}", format!("  {range:11}  {:digits$}  {bar}", bin.count).trim_end())?;
    }
    writeln!(f)
}

fn write_list(f: &mut Formatter<'_>, heading: &str, lines: &[String], most: usize) -> fmt::Result {
    if lines.is_empty() {
        return Ok(());
    }
    writeln!(f, "{} ({})", printable(heading), lines.len())?;
    for line in lines.iter().take(most) {
        writeln!(f, "  {}", printable(line))?;
    }
    if lines.len() > most {
        writeln!(f, "  {}", crate::fault::more(lines.len() - most))?;
    }
    writeln!(f)
}
