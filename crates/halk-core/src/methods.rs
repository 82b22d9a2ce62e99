//! The one place that turns a method's name into a learner.

use crate::auto::Auto;
use crate::descent::{Constrained, Descent, Role};
use crate::linear::{Linear, Sharing};
use crate::{Error, Learner, Method, SiteSpec};

pub(crate) fn build(spec: &SiteSpec) -> Result<Box<dyn Learner>, Error> {
    spec.options.check()?;
    Ok(match spec.options.method() {
        Method::Halk => Box::new(Descent::new(spec, Role::PrimalDual)?),
        Method::Penalty => Box::new(Descent::new(spec, Role::Penalty)?),
        Method::Auto => within_tolerances(spec, Box::new(Auto::new(spec)?))?,
        Method::Consensus => Box::new(Linear::new(spec, Sharing::Consensus)?),
        Method::Diffusion => Box::new(Linear::new(spec, Sharing::Diffusion)?),
    })
}

/// Enforces tolerances on a learner that has no constraints of its own, if the network has any.
fn within_tolerances(spec: &SiteSpec, learner: Box<dyn Learner>) -> Result<Box<dyn Learner>, Error> {
    Ok(if spec.constrained || spec.options.tolerance.is_some() {
        Box::new(Constrained::new(spec, learner)?)
    } else {
        learner
    })
}
