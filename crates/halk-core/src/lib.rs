//! One site of a halk network: kernels, losses, learners, and the [`Agent`] that runs them.
//!
//! Nothing here does I/O, reads a clock or starts a thread. Most programs want the `halk` crate, which
//! drives many agents over a table.

mod agent;
mod auto;
mod descent;
pub mod dictionary;
mod error;
mod function;
mod kernel;
pub mod learner;
mod linear;
mod loss;
pub mod message;
mod methods;
mod options;
mod proximity;
pub mod scaling;
mod site;
pub mod vector;

pub use agent::screen::Screen;
pub use agent::{Agent, Counts, LONGEST_CLASS, Label, MOST_CLASSES, SiteFunction};
pub use auto::AutoFunction;
pub use error::Error;
pub use function::{Atom, Function, KernelFunction, Predictor};
pub use kernel::{CustomKernel, Kernel, Points};
pub use learner::{Learner, LinkStatus, Prediction, Status, Target};
pub use loss::{Loss, Readout, StandardLoss};
pub use message::{Outbox, To};
pub use options::{Gradient, KernelName, LossName, MOST_ATOMS, Method, Options, ProximityName, Scale, Track};
pub use proximity::Proximity;
pub use site::{LinkSpec, SiteSpec};
