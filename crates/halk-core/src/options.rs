//! The settings of a learner. Flags, config keys and Python keywords all come from this declaration.

use clap::{Args, ValueEnum};
use serde::{Deserialize, Serialize};

use crate::Error;

/// The most atoms that a site may keep. Its factor then takes 67 MB.
pub const MOST_ATOMS: usize = 4096;

/// Declares a setting that takes one of a few words.
macro_rules! choice {
    ($(#[$doc:meta])* $name:ident { $($(#[$meaning:meta])* $word:ident,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ValueEnum)]
        #[serde(rename_all = "kebab-case")]
        pub enum $name { $($(#[$meaning])* $word,)* }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.to_possible_value().map_or(Ok(()), |value| f.write_str(value.get_name()))
            }
        }
    };
}

choice! {
    /// A way to learn.
    Method {
        /// Second-order fits with neighbours as a prior; needs no tuning
        Auto,
        /// The primal-dual kernel method with proximity constraints
        Halk,
        /// Kernel steps with a penalty on disagreement, and no dual step
        Penalty,
        /// Linear models that average their weights
        Consensus,
        /// Linear models pulled toward their neighbours' weights
        Diffusion,
    }
}

choice! {
    /// A built-in kernel.
    KernelName { /** exp(-|x-x'|²/2c²) */ Gaussian, /** (x·x'+b)^d */ Polynomial, /** x·x'+b */ Linear, /** Matérn-3/2 */ Matern, }
}

choice! {
    /// A built-in loss.
    LossName {
        /// Half the squared error
        Squared,
        /// Squared for small errors and absolute for large ones
        Huber,
        /// The pinball loss, which learns the level set by --quantile
        Quantile,
        /// Cross-entropy, for classes
        Logistic,
        /// The margin loss, for classes
        Hinge,
    }
}

choice! {
    /// A built-in measure of disagreement.
    ProximityName { /** (a-b)²/2 */ Squared, /** |a-b| */ Absolute, }
}

choice! {
    /// Which ends of a link feel its constraint.
    Gradient { /** Both, which is the true gradient */ Full, /** Only the sender, as published */ Own, }
}

choice! {
    /// Whether inputs and labels are standardised.
    Scale { /** Standardise as the data comes */ Auto, /** Use the numbers as they are */ None, }
}

choice! {
    /// Whether predictions are corrected by recent errors.
    Track { /** Correct while that helps */ On, /** Predict with the function alone */ Off, }
}

/// How each site learns. `None` leaves a setting to the method.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, Args)]
#[serde(default)]
#[command(next_help_heading = "Learning")]
pub struct Options {
    /// How sites learn [default: auto]
    #[arg(long)]
    pub method: Option<Method>,
    /// The most that a link's mean disagreement may be, in the target's units (squared, for the squared proximity)
    #[arg(long, value_name = "G")]
    pub tolerance: Option<f64>,
    /// Coverage of prediction intervals [default: 0.9]
    #[arg(long, value_name = "P")]
    pub level: Option<f64>,
    /// Correct each prediction by the site's recent errors (auto method) [default: on]
    #[arg(long)]
    pub track: Option<Track>,
    /// Rows after which a label counts half (auto method) [default: adapts to change]
    #[arg(long, value_name = "ROWS")]
    pub half_life: Option<f64>,
    /// The most atoms that a site keeps
    #[arg(long, value_name = "M")]
    pub max_atoms: Option<usize>,
    /// Standardise features and labels online [default: auto]
    #[arg(long)]
    pub scale: Option<Scale>,
    /// Seed of every random choice [default: 0]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,

    /// The kernel [default: chosen by the method]
    #[arg(long, help_heading = METHOD)]
    pub kernel: Option<KernelName>,
    /// The kernel's length c, in standard deviations (in the features' units with --scale none) [default: from the data]
    #[arg(long, value_name = "C", help_heading = METHOD)]
    pub bandwidth: Option<f64>,
    /// The polynomial kernel's power d [default: 2]
    #[arg(long, value_name = "D", help_heading = METHOD)]
    pub degree: Option<u8>,
    /// The constant b of the polynomial and linear kernels [default: 1]
    #[arg(long, value_name = "B", help_heading = METHOD)]
    pub offset: Option<f64>,
    /// The loss [default: squared, or logistic for classes]
    #[arg(long, help_heading = METHOD)]
    pub loss: Option<LossName>,
    /// The level that the quantile loss learns [default: 0.5]
    #[arg(long, value_name = "Q", help_heading = METHOD)]
    pub quantile: Option<f64>,
    /// How disagreement between neighbours is measured [default: squared]
    #[arg(long, help_heading = METHOD)]
    pub proximity: Option<ProximityName>,
    /// λ, the weight of the function's squared norm
    #[arg(long, value_name = "L", help_heading = METHOD)]
    pub ridge: Option<f64>,
    /// A constant step η, used as given [default: shrinks with time, and cannot diverge]
    #[arg(long, value_name = "ETA", help_heading = METHOD)]
    pub step: Option<f64>,
    /// A constant step for the multipliers [default: follows --step]
    #[arg(long, value_name = "ETA", help_heading = METHOD)]
    pub dual_step: Option<f64>,
    /// δ, which shrinks each multiplier by δη² a step [default: 0]
    #[arg(long, value_name = "DELTA", help_heading = METHOD)]
    pub damping: Option<f64>,
    /// ν, by which links aim below their tolerance [default: 0]
    #[arg(long, value_name = "NU", help_heading = METHOD)]
    pub margin: Option<f64>,
    /// The fixed pull toward each neighbour (penalty and diffusion methods)
    #[arg(long, value_name = "MU", help_heading = METHOD)]
    pub penalty: Option<f64>,
    /// ε, how far compression may move the function in one step
    #[arg(long, value_name = "E", help_heading = METHOD)]
    pub budget: Option<f64>,
    /// P, which sets the budget to Pη²
    #[arg(long, value_name = "P", help_heading = METHOD)]
    pub parsimony: Option<f64>,
    /// Steps between projections; 1 is the published method [default: 64]
    #[arg(long, value_name = "B", help_heading = METHOD)]
    pub block: Option<usize>,
    /// Which ends of a link feel its constraint [default: full]
    #[arg(long, help_heading = METHOD)]
    pub gradient: Option<Gradient>,
}

const METHOD: &str = "Details of the method";

impl Options {
    /// The method, given or default.
    pub fn method(&self) -> Method {
        self.method.unwrap_or(Method::Auto)
    }

    /// The coverage of intervals, given or default.
    pub fn level(&self) -> f64 {
        self.level.unwrap_or(0.9)
    }

    /// Whether inputs and labels are standardised.
    pub fn scales(&self) -> bool {
        self.scale != Some(Scale::None)
    }

    /// Refuses values out of range, and settings that contradict each other.
    pub fn check(&self) -> Result<(), Error> {
        let within = |flag, value: Option<f64>, allowed: &dyn Fn(f64) -> bool, wanted: &str| match value {
            Some(value) if !(value.abs() <= crate::message::LARGEST && allowed(value)) => {
                Err(Error::setting(flag, format!("must be {wanted}, not {value}")))
            }
            _ => Ok(()),
        };
        for (flag, value) in [
            ("bandwidth", self.bandwidth),
            ("step", self.step),
            ("dual-step", self.dual_step),
            ("half-life", self.half_life),
        ] {
            within(flag, value, &|value| value >= 1e-100, "a number above 0")?;
        }
        for (flag, value) in [
            ("tolerance", self.tolerance),
            ("offset", self.offset),
            ("ridge", self.ridge),
            ("damping", self.damping),
            ("margin", self.margin),
            ("penalty", self.penalty),
            ("budget", self.budget),
            ("parsimony", self.parsimony),
        ] {
            within(flag, value, &|value| value >= 0.0, "a number of 0 or more")?;
        }
        for (flag, value) in [("level", self.level), ("quantile", self.quantile)] {
            within(flag, value, &|value| value > 0.0 && value < 1.0, "between 0 and 1, such as 0.9")?;
        }
        for (flag, value, most) in [
            ("max-atoms", self.max_atoms, MOST_ATOMS),
            ("block", self.block, 1024),
            ("degree", self.degree.map(usize::from), 10),
        ] {
            let allowed = |value| (1.0..=most as f64).contains(&value);
            within(flag, value.map(|count| count as f64), &allowed, &format!("from 1 to {most}"))?;
        }
        let polynomial = self.kernel == Some(KernelName::Polynomial);
        let has_offset = polynomial || self.kernel == Some(KernelName::Linear);
        let clashes = [
            (
                "budget",
                self.budget.is_some() && self.parsimony.is_some(),
                "and --parsimony both set ε; give one",
            ),
            ("degree", self.degree.is_some() && !polynomial, "needs --kernel polynomial"),
            ("offset", self.offset.is_some() && !has_offset, "needs --kernel polynomial or linear"),
            (
                "quantile",
                self.quantile.is_some() && self.loss != Some(LossName::Quantile),
                "needs --loss quantile",
            ),
        ];
        match clashes.into_iter().find(|(_, clash, _)| *clash) {
            Some((flag, _, problem)) => Err(Error::setting(flag, problem)),
            None => Ok(()),
        }
    }
}
