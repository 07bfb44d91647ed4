//! Training and evaluation, and which of them a roidb may serve.

use std::fmt;
use std::sync::{Arc, OnceLock};

use crate::fault::DatasetError;

/// What a dataset is opened for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Purpose {
    /// Takes `train`, else `trainval`.
    #[default]
    Train,
    /// Takes `val`, else `test`, without the images of training.
    Eval,
}

impl fmt::Display for Purpose {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Train { "training" } else { "evaluation" })
    }
}

/// The loaders that a roidb may be given to.
#[derive(Clone, Debug)]
pub enum Serves {
    /// The user named the split, and knows what it is.
    Any,
    /// It was chosen for this.
    Only(Purpose),
    /// The dataset has no splits, so it serves whichever kind comes first.
    First(Arc<OnceLock<Purpose>>),
}

impl Serves {
    /// Refuses a loader that would put the same images in training and evaluation.
    pub fn admit(&self, purpose: Purpose, split: &str) -> Result<(), DatasetError> {
        let message = match self {
            Self::Only(own) if *own != purpose => format!(
                "the split {split} was opened for {own}: open the dataset for {purpose}, or name the split"
            ),
            Self::First(first) if *first.get_or_init(|| purpose) != purpose => {
                "the dataset has no splits, so training and evaluation would share its images: \
                 divide it with `random_split`, or open it with `split=\"all\"` if that is meant"
                    .into()
            }
            _ => return Ok(()),
        };
        Err(DatasetError::Usage(message))
    }
}
