//! What two nodes must agree on for their messages to mean the same to both.

use std::collections::BTreeMap;

use halk_core::Options;
use halk_table::Schema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::names::digest;

/// Settings by name, as text that a person can compare.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Terms(BTreeMap<String, String>);

impl Terms {
    /// The terms between neighbours. Each site is free in its other settings.
    pub fn between_nodes(schema: &Schema, options: &Options) -> Self {
        Self::of(json!({
            "target": schema.target(),
            "features": schema.feature_names(),
            "task": schema.task(),
            "method": options.method(),
            "scale": options.scales(),
            "loss": options.loss,
            "proximity": options.proximity.unwrap_or(halk_core::ProximityName::Squared),
            "gradient": options.gradient.unwrap_or(halk_core::Gradient::Full),
        }))
    }

    /// The fields of a JSON object.
    pub fn of(object: Value) -> Self {
        let fields = object.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
        Self(fields.map(|(name, value)| (name.clone(), value.to_string())).collect())
    }

    pub fn digest(&self) -> u64 {
        digest(self.0.iter().flat_map(|(name, value)| name.bytes().chain(value.bytes())))
    }

    /// The first setting that differs, as in `method is "halk" there and "auto" here`.
    pub fn difference(&self, other: &Self, there: &str, here: &str) -> Option<String> {
        let name =
            self.0.keys().chain(other.0.keys()).find(|name| self.0.get(*name) != other.0.get(*name))?;
        let shown = |terms: &Self| terms.0.get(name).map_or("unset".into(), |value| format!("{value:.400}"));
        Some(format!("{name:.40} is {} {there} and {} {here}", shown(other), shown(self)))
    }
}
