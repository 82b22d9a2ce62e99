//! A site's function with what it needs to stand alone.

use serde::{Deserialize, Serialize};

use super::screen::{Screen, screen_input};
use crate::{Function, Prediction};

/// What a site has learned, ready to predict without its learner.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SiteFunction {
    /// The function itself.
    pub function: Function,
    /// The class of each output, or `None` in regression.
    pub classes: Option<Vec<String>>,
    pub(super) screens: Vec<Screen>,
    pub(super) bounds: Option<(f64, f64)>,
}

impl SiteFunction {
    /// The function's value at `x`, with an interval calibrated for the function alone.
    pub fn predict(&self, x: &[f64], prediction: &mut Prediction) {
        predict_screened(&self.screens, self.bounds, x, prediction, |input, prediction| {
            self.function.predict(input, prediction);
            prediction.function.clone_from(&prediction.values);
        });
    }

    /// Whether the parts fit each other and inputs of this width. Check a function from a file before use.
    pub fn is_whole(&self, width: usize) -> bool {
        self.screens.len() == width
            && self.function.is_whole(width, self.classes.as_ref().map_or(1, Vec::len))
    }
}

/// Screens the input, calls `predict`, and keeps the answer within the target's bounds.
#[inline]
pub(super) fn predict_screened(
    screens: &[Screen],
    bounds: Option<(f64, f64)>,
    x: &[f64],
    prediction: &mut Prediction,
    predict: impl FnOnce(&[f64], &mut Prediction),
) {
    let mut input = std::mem::take(&mut prediction.input);
    screen_input(screens, x, &mut input);
    prediction.clear();
    predict(&input, prediction);
    prediction.input = input;
    if let Some((low, high)) = bounds {
        let ends = prediction.interval.iter_mut().flat_map(|(lower, upper)| [lower, upper]);
        for value in prediction.values.iter_mut().chain(&mut prediction.function).chain(ends) {
            *value = value.max(low).min(high);
        }
    }
}
