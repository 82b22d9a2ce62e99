//! What can go wrong at one site.

/// A failure of a site's learner.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    /// A setting is out of range, or does not fit the others.
    #[error("--{flag} {problem}")]
    Setting {
        /// The setting's name, as a flag without its dashes.
        flag: &'static str,
        /// What is wrong, as the rest of a sentence.
        problem: String,
    },
    /// Explicit steps drove the function out of all proportion to the labels.
    #[error(
        "learning diverged with --{flag} {step}; use a smaller one, or leave it out for steps that cannot diverge"
    )]
    Diverged {
        /// The flag that set the step.
        flag: &'static str,
        /// Its value.
        step: f64,
    },
    /// A saved state does not decode, or belongs to a site of another shape.
    #[error("the saved state is damaged, or belongs to other settings")]
    DamagedState,
}

impl Error {
    pub(crate) fn setting(flag: &'static str, problem: impl Into<String>) -> Self {
        Self::Setting { flag, problem: problem.into() }
    }
}
