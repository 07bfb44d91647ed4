//! Many faults at once.

use std::collections::BTreeMap;
use std::fmt;

use super::{Fault, FaultKind, printable};

/// Why a dataset did not open.
#[derive(Clone, Debug)]
pub enum DatasetError {
    /// The options do not fit the dataset, or leave a choice open.
    Usage(String),
    /// The files fit more than one layout.
    Ambiguous {
        /// What leaves the choice open.
        message: String,
        /// Each layout that fits, as the text of a `detprep.toml`.
        layouts: Vec<String>,
    },
    /// The data is bad: here is every fault that was found.
    Data(Vec<Fault>),
}

impl DatasetError {
    /// Whether the options are to blame, rather than the data.
    pub fn is_usage(&self) -> bool {
        !matches!(self, Self::Data(_))
    }
}

impl From<Fault> for DatasetError {
    fn from(fault: Fault) -> Self {
        Self::Data(vec![fault])
    }
}

impl fmt::Display for DatasetError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Usage(message) => f.write_str(&printable(message)),
            Self::Ambiguous { message, layouts } => {
                let advice = "Or save the layout that you mean as detprep.toml in that folder.";
                f.write_str(&printable(message))?;
                if !layouts.is_empty() {
                    write!(f, "\n{advice}")?;
                }
                (1..).zip(layouts).try_for_each(|(number, own)| {
                    write!(f, "\n\n# Layout {number}\n{}", own.trim_end())
                })
            }
            Self::Data(faults) if faults.len() == 1 => faults[0].fmt(f),
            Self::Data(faults) => {
                write!(f, "the dataset has {} faults{}", faults.len(), Grouped { faults, most: 20 })
            }
        }
    }
}

impl std::error::Error for DatasetError {}

/// Shows faults under a heading for each kind. Every line starts with a line break.
#[derive(Clone, Copy, Debug)]
pub struct Grouped<'a> {
    /// The faults.
    pub faults: &'a [Fault],
    /// How many of each kind to name. The rest are counted.
    pub most: usize,
}

impl fmt::Display for Grouped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (kind, faults) in by_kind(self.faults) {
            write!(f, "\n  {} ({})", kind.description(), faults.len())?;
            for fault in faults.iter().take(self.most) {
                write!(f, "\n    {fault}")?;
            }
            if faults.len() > self.most {
                write!(f, "\n    {}", more(faults.len() - self.most))?;
            }
        }
        Ok(())
    }
}

/// The last line of a list that was cut short.
pub(crate) fn more(count: usize) -> String {
    format!("and {count} more, which `detprep check --all` names")
}

/// Sorts `faults` into their kinds, keeping their order.
pub fn by_kind(faults: &[Fault]) -> BTreeMap<FaultKind, Vec<&Fault>> {
    let mut kinds = BTreeMap::<_, Vec<_>>::new();
    for fault in faults {
        kinds.entry(fault.kind).or_default().push(fault);
    }
    kinds
}
