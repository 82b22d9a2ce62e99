//! Everything that is fixed about one site: its shape, its settings and its links.

use std::sync::Arc;

use crate::loss::StandardLoss;
use crate::{Error, Kernel, KernelName, Loss, LossName, Options, Proximity, ProximityName, Readout};

/// The constraint on the link from a neighbour to this site, which this site enforces.
#[derive(Clone, Debug, Default)]
pub struct LinkSpec {
    /// γ for this link. `None` falls back on [`Options::tolerance`].
    pub tolerance: Option<f64>,
    /// A measure of your own, in place of [`Options::proximity`].
    pub proximity: Option<Arc<dyn Proximity>>,
    /// The same for the opposite link, which the neighbour enforces and this site feels.
    pub reverse_proximity: Option<Arc<dyn Proximity>>,
}

/// The description from which a site's agent and learner are built.
#[derive(Clone, Debug, Default)]
pub struct SiteSpec {
    /// The number of features.
    pub width: usize,
    /// `None` for regression. For classification, the classes that are known in advance, if any.
    pub classes: Option<Vec<String>>,
    /// The least and greatest value that the target can physically take.
    pub bounds: Option<(f64, f64)>,
    /// One entry per neighbour. Messages name neighbours by their index here.
    pub links: Vec<LinkSpec>,
    /// Whether any link in the network has a tolerance of its own. Both ends of such a link must know.
    pub constrained: bool,
    /// The site's own seed.
    pub seed: u64,
    /// The settings.
    pub options: Arc<Options>,
    /// A kernel of your own, in place of [`Options::kernel`].
    pub kernel: Option<Kernel>,
    /// A loss of your own, in place of [`Options::loss`].
    pub loss: Option<Arc<dyn Loss>>,
}

impl SiteSpec {
    /// Whether the labels are classes.
    pub fn classifies(&self) -> bool {
        self.classes.is_some()
    }

    /// The number of outputs that a learner starts with. The agent adds one for each class.
    pub fn first_outputs(&self) -> usize {
        usize::from(!self.classifies())
    }

    /// The kernel that the user chose, if any.
    pub fn chosen_kernel(&self) -> Option<Kernel> {
        let offset = self.options.offset.unwrap_or(1.0);
        self.kernel.clone().or(self.options.kernel.map(|name| match name {
            KernelName::Gaussian => Kernel::Gaussian,
            KernelName::Matern => Kernel::Matern,
            KernelName::Linear => Kernel::Polynomial { degree: 1, offset },
            KernelName::Polynomial => Kernel::Polynomial { degree: self.options.degree.unwrap_or(2), offset },
        }))
    }

    /// The loss, chosen or default.
    pub fn loss(&self) -> Result<Arc<dyn Loss>, Error> {
        if let Some(loss) = &self.loss {
            return Ok(loss.clone());
        }
        Ok(Arc::new(match (self.options.loss, self.classifies()) {
            (None, false) | (Some(LossName::Squared), _) => StandardLoss::Squared,
            (Some(LossName::Huber), false) => StandardLoss::Huber,
            (Some(LossName::Quantile), false) => StandardLoss::Quantile(self.options.quantile.unwrap_or(0.5)),
            (None | Some(LossName::Logistic), true) => StandardLoss::Logistic,
            (Some(LossName::Hinge), true) => StandardLoss::Hinge,
            (Some(name), true) => return Err(Error::setting("loss", format!("{name} needs --task regress"))),
            (Some(name), false) => {
                return Err(Error::setting("loss", format!("{name} needs --task classify")));
            }
        }))
    }

    /// How scores that were learned under `loss` become predictions.
    pub fn readout(&self, loss: &dyn Loss) -> Readout {
        if self.classifies() { loss.readout() } else { Readout::Value }
    }

    /// γ of the link from one neighbour, if one was given.
    pub fn tolerance(&self, link: usize) -> Option<f64> {
        self.links[link].tolerance.or(self.options.tolerance)
    }

    /// h of the link from one neighbour.
    pub fn proximity(&self, link: usize) -> &dyn Proximity {
        self.links[link].proximity.as_deref().unwrap_or(self.standard_proximity())
    }

    /// h of the link to one neighbour.
    pub fn reverse_proximity(&self, link: usize) -> &dyn Proximity {
        self.links[link].reverse_proximity.as_deref().unwrap_or(self.standard_proximity())
    }

    fn standard_proximity(&self) -> &dyn Proximity {
        self.options.proximity.as_ref().unwrap_or(&ProximityName::Squared)
    }
}
