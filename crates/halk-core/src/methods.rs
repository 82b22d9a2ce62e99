//! The one place that turns a method's name into a learner.

use crate::{Error, Learner, SiteSpec};

pub(crate) fn build(spec: &SiteSpec) -> Result<Box<dyn Learner>, Error> {
    spec.options.check()?;
    match spec.options.method() {
        method => Err(Error::setting("method", format!("{method} is not built yet"))),
    }
}
