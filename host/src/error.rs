//! Why batches could not be made.

use std::io;
use std::path::{Path, PathBuf};

use crate::fault::{DatasetError, Fault, printable};
use crate::preset::RecipeError;

/// Anything that can go wrong between a dataset and a batch file.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The dataset, or one of its images, cannot be used.
    #[error(transparent)]
    Dataset(#[from] DatasetError),
    /// The recipe is wrong.
    #[error(transparent)]
    Recipe(#[from] RecipeError),
    /// The model cannot be used, or not with this recipe.
    #[error(transparent)]
    Model(#[from] crate::model::ModelError),
    /// Pixels in memory do not fit their declared size or the recipe.
    #[error(transparent)]
    Pixels(#[from] detprep_core::Error),
    /// An option is out of range, or a saved state does not fit.
    #[error("{}", printable(.0))]
    Usage(String),
    /// An epoch that was started before a `fork` was continued in the child.
    #[error("this epoch began before the process forked and its threads are gone: start a new one")]
    Forked,
    /// The system has no memory or threads to spare.
    #[error("cannot get {what}: {cause}")]
    Exhausted {
        /// What was asked for.
        what: String,
        /// The system's answer.
        cause: io::Error,
    },
    /// An output cannot be written.
    #[error("cannot write {}: {cause}", printable(&path.to_string_lossy()))]
    Output {
        /// The file or folder.
        path: PathBuf,
        /// The system's answer.
        cause: io::Error,
    },
}

impl Error {
    /// Whether the options are to blame, rather than the data or the system.
    pub fn is_usage(&self) -> bool {
        match self {
            Self::Dataset(error) => error.is_usage(),
            other => matches!(other, Self::Recipe(_) | Self::Usage(_)),
        }
    }

    pub(crate) fn output(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Output { path: path.into(), cause }
    }

    /// The same where the path itself is the user's mistake.
    #[cfg(feature = "cli")]
    pub(crate) fn misplaced_output(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Usage(format!("--out would replace {}, but {cause}", path.display()))
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        Self::Dataset(fault.into())
    }
}
