//! Who takes part in a comparison, and with what settings.

use clap::ValueEnum;
use halk_core::{KernelName, Method};
use serde::Serialize;

use crate::{Blueprint, Graph, Site};

/// A method or a baseline.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Contender {
    /// The default method
    Auto,
    /// The chosen method with no links
    Alone,
    /// One central model of the default method, which sees every label and is told the site
    Pooled,
    /// The site's latest label
    Persistence,
    /// The mean of the site's labels so far
    Mean,
    /// The primal-dual kernel method
    Halk,
    /// Kernel steps with a penalty on disagreement
    Penalty,
    /// The primal-dual method with linear models
    HalkLinear,
    /// Linear models that average their weights
    Consensus,
    /// Linear models pulled toward their neighbours' weights
    Diffusion,
}

impl Contender {
    /// Every contender, in the order of a comparison.
    pub const ALL: [Self; 10] = [
        Self::Auto,
        Self::Alone,
        Self::Pooled,
        Self::Persistence,
        Self::Mean,
        Self::Halk,
        Self::Penalty,
        Self::HalkLinear,
        Self::Consensus,
        Self::Diffusion,
    ];

    /// Its name, as in flags and JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Alone => "alone",
            Self::Pooled => "pooled",
            Self::Persistence => "persistence",
            Self::Mean => "mean",
            Self::Halk => "halk",
            Self::Penalty => "penalty",
            Self::HalkLinear => "halk-linear",
            Self::Consensus => "consensus",
            Self::Diffusion => "diffusion",
        }
    }

    /// What it is, in one line.
    pub fn description(self) -> String {
        self.to_possible_value()
            .and_then(|value| value.get_help().map(ToString::to_string))
            .unwrap_or_default()
    }

    /// Whether its sites learn with their neighbours.
    pub fn is_networked(self) -> bool {
        !matches!(self, Self::Alone | Self::Pooled | Self::Persistence | Self::Mean)
    }

    /// The user's blueprint, changed as little as it takes to describe this contender.
    pub(super) fn blueprint(self, given: &Blueprint) -> Blueprint {
        let mut blueprint = given.clone();
        let options = &mut blueprint.settings.learner;
        options.method = Some(match self {
            Self::Alone => options.method(),
            Self::Auto | Self::Pooled => Method::Auto,
            // The two trivial baselines use no learner, and this one accepts every setting.
            Self::Halk | Self::HalkLinear | Self::Persistence | Self::Mean => Method::Halk,
            Self::Penalty => Method::Penalty,
            Self::Consensus => Method::Consensus,
            Self::Diffusion => Method::Diffusion,
        });
        let is_linear = matches!(self, Self::HalkLinear | Self::Consensus | Self::Diffusion);
        if is_linear && options.kernel != Some(KernelName::Linear) {
            (options.bandwidth, options.degree, options.offset) = (None, None, None);
            options.kernel = Some(KernelName::Linear);
        }
        if !self.is_networked() {
            options.tolerance = None;
            let unlinked =
                given.graph.sites().iter().map(|site| Site { neighbours: Vec::new(), ..site.clone() });
            blueprint.graph = Graph::try_from(unlinked.collect::<Vec<_>>()).unwrap_or_default();
            blueprint.settings.graph.neighbours = Some(0);
            blueprint.linking = "no sites are linked".into();
        }
        blueprint
    }
}

impl From<Method> for Contender {
    fn from(method: Method) -> Self {
        match method {
            Method::Auto => Self::Auto,
            Method::Halk => Self::Halk,
            Method::Penalty => Self::Penalty,
            Method::Consensus => Self::Consensus,
            Method::Diffusion => Self::Diffusion,
        }
    }
}

impl std::fmt::Display for Contender {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name())
    }
}
