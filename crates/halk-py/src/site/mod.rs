//! One site on its own, behind the scikit-learn and River estimators.
//!
//! It drives the agent as the replay does when each row is a round, so it gives the command line's numbers.
//! A class is a number here: its position in a list that Python keeps.

mod arrays;
mod dicts;
mod order;
mod slots;
mod weights;

use std::sync::LazyLock;

use halk::container::Format;
use halk::core::{Agent, Label, MOST_CLASSES, Outbox, Prediction, SiteSpec};
use halk::table::{SINGLE_SITE, Task, limits};
use halk::{Blueprint, Error, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub(crate) use arrays::ArrayLearner;
pub(crate) use dicts::DictLearner;
pub(crate) use slots::{is_date, is_word};

const FORMAT: Format = Format { name: "estimator", magic: *b"HALKSITE", version: 1 };
const ORIGIN: &str = "the pickle";

static CLASS_NAMES: LazyLock<Vec<String>> =
    LazyLock::new(|| (0..MOST_CLASSES).map(|class| class.to_string()).collect());

/// What `__reduce__` returns: a function, and the arguments from which it makes the object again.
type Pickle<'py, Arguments> = (pyo3::Bound<'py, pyo3::PyAny>, Arguments);

/// What an agent is built from.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Recipe {
    settings: halk::Settings,
    width: usize,
    /// How many classes are known in advance. `None` in regression.
    classes: Option<usize>,
}

impl Recipe {
    fn spec(&self) -> Result<SiteSpec> {
        if self.width > limits::FEATURES {
            return Err(too_wide(self.width));
        }
        let mut settings = self.settings.clone();
        (settings.table.target, settings.table.features) = (Some("y".into()), vec!["x".into()]);
        settings.table.task = Some(if self.classes.is_some() { Task::Classify } else { Task::Regress });
        let spec = Blueprint::declare(&settings, &[SINGLE_SITE.into()])?.specs().next().unwrap_or_default();
        let classes = self.classes.map(|count| CLASS_NAMES.iter().take(count).cloned().collect());
        Ok(SiteSpec { width: self.width, classes, ..spec })
    }
}

fn too_wide(width: usize) -> Error {
    Error::Input(format!("a row makes {width} features, and the limit is {}", limits::FEATURES))
}

/// Whether two inputs are equal, with NaN equal to itself.
fn are_same(a: &[f64], b: &[f64]) -> bool {
    a.iter().map(|x| x.to_bits()).eq(b.iter().map(|x| x.to_bits()))
}

struct Site {
    recipe: Recipe,
    agent: Agent,
    /// The latest prediction, and the input that it is for. That is empty once a label has made it stale.
    issued: Prediction,
    asked: Vec<f64>,
    outbox: Outbox,
}

impl Site {
    fn new(mut recipe: Recipe) -> Result<Self> {
        // A pickle must not change its method if the default ever does.
        recipe.settings.learner.method = Some(recipe.settings.learner.method());
        let agent = Agent::new(&recipe.spec()?)?;
        Ok(Self {
            recipe,
            agent,
            issued: Prediction::default(),
            asked: Vec::new(),
            outbox: Outbox::default(),
        })
    }

    /// Predicts `x`. Asking again before a label comes, as learning does, costs only a comparison.
    fn predict(&mut self, x: &[f64]) -> &Prediction {
        if !are_same(&self.asked, x) {
            self.agent.predict(x, &mut self.issued);
            x.clone_into(&mut self.asked);
        }
        &self.issued
    }

    /// Refuses a class past the limit.
    fn check(&self, label: f64) -> Result<()> {
        if self.recipe.classes.is_some() && label >= MOST_CLASSES as f64 {
            return Err(Error::Input(format!("the target has more than {MOST_CLASSES} classes")));
        }
        Ok(())
    }

    /// Learns a label that has passed [`check`](Self::check).
    fn learn(&mut self, x: &[f64], label: f64) -> Result<()> {
        let label = match self.recipe.classes {
            Some(_) => Label::Class(&CLASS_NAMES[label as usize]),
            None => Label::Value(label),
        };
        self.predict(x);
        self.asked.clear();
        self.agent.learn(x, &self.issued, label, &mut self.outbox);
        Ok(self.agent.step(&mut self.outbox)?)
    }

    /// The class of each of a prediction's values.
    fn classes(&self) -> impl Iterator<Item = usize> {
        self.agent.classes().iter().filter_map(|name| name.parse().ok())
    }

    /// The site and `rest`, in the envelope of a model file.
    fn save(&self, rest: &impl Serialize) -> Result<Vec<u8>> {
        let failed =
            |error: &dyn std::fmt::Display| Error::Failed(format!("cannot encode the estimator: {error}"));
        let recipe = serde_json::to_vec(&self.recipe).map_err(|error| failed(&error))?;
        let sections = [recipe, self.agent.save(), halk::core::learner::encode(rest)];
        let mut bytes = Vec::new();
        FORMAT.encode(sections, &mut bytes).map_err(|error| failed(&error))?;
        Ok(bytes)
    }

    fn load<T: DeserializeOwned>(bytes: &[u8]) -> Result<(Self, T)> {
        let (_, sections) = FORMAT.decode(bytes, ORIGIN)?;
        let [recipe, agent, rest] = sections[..] else { return Err(FORMAT.damaged(ORIGIN)) };
        let mut site = Self::new(serde_json::from_slice(recipe).map_err(|_| FORMAT.damaged(ORIGIN))?)?;
        site.agent.restore(agent, None)?;
        Ok((site, halk::core::learner::decode(rest)?))
    }
}
