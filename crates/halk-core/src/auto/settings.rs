//! What the user's settings mean to this method.

use crate::{Error, Kernel, LossName, SiteSpec, Track};

/// The most atoms that a site grows to, unless the user says otherwise.
const MOST_ATOMS: usize = 256;

#[derive(Clone, Debug)]
pub(super) struct Settings {
    pub width: usize,
    pub classifies: bool,
    pub level: f64,
    pub tracks: bool,
    pub scales: bool,
    pub most_atoms: usize,
    pub half_life: Option<f64>,
    pub kernel: Option<Kernel>,
    pub bandwidth: Option<f64>,
    pub ridge: Option<f64>,
    pub huber: bool,
}

impl Settings {
    pub fn new(spec: &SiteSpec) -> Result<Self, Error> {
        let options = &spec.options;
        spec.loss()?;
        if spec.loss.is_some() || matches!(options.loss, Some(LossName::Quantile | LossName::Hinge)) {
            let name = options.loss.map_or("of your own".to_owned(), |name| name.to_string());
            return Err(Error::setting("loss", format!("{name} needs --method halk")));
        }
        Ok(Self {
            width: spec.width,
            classifies: spec.classifies(),
            level: options.level(),
            tracks: options.track != Some(Track::Off),
            scales: options.scales(),
            most_atoms: options.max_atoms.unwrap_or(MOST_ATOMS),
            half_life: options.half_life,
            kernel: spec.chosen_kernel(),
            bandwidth: options.bandwidth,
            ridge: options.ridge,
            huber: options.loss == Some(LossName::Huber),
        })
    }

    /// Whether the method shapes the basis itself: linear terms, and a warp and a length for each feature.
    pub fn shapes_basis(&self) -> bool {
        self.scales && self.kernel.is_none() && self.bandwidth.is_none()
    }

    /// Whether predictions are held near the labels seen. Explicit settings ask for one exact function.
    pub fn confines(&self) -> bool {
        !self.classifies && self.shapes_basis() && self.ridge.is_none()
    }

    /// Whether the function has a free constant. Without one it lies wholly in the kernel's space.
    pub fn has_constant(&self) -> bool {
        self.scales || self.ridge.is_none()
    }

    /// Whether the method decides what to forget. An explicit ridge states an objective over all rows.
    pub fn adapts_memory(&self) -> bool {
        self.half_life.is_none() && self.ridge.is_none()
    }
}
