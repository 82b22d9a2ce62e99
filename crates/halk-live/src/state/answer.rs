//! The line of JSON that answers a reading.

use std::io::Write;

use halk_core::Prediction;
use serde::Serialize;

use super::ledger::{Guess, Observed};

/// What a message turned out to be.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Kind {
    Reading,
    Label,
    Early,
    Repeat,
    Late,
    Refused,
}

/// The state's reply to a message.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Reply {
    pub site: usize,
    /// The time as it was sent, in JSON.
    pub time: Option<String>,
    pub kind: Kind,
    pub guess: Guess,
    pub observed: Option<Observed>,
}

#[derive(Debug, Serialize)]
#[serde(untagged)]
enum Shown<'a> {
    Number(f64),
    Text(&'a str),
}

/// JSON has no NaN, so serde writes an unknown number as null.
#[derive(Debug, Serialize)]
pub(crate) struct Answer<'a> {
    #[serde(skip)]
    site: &'a str,
    #[serde(skip)]
    time: Option<&'a str>,
    event: Kind,
    observed: Option<Shown<'a>>,
    prediction: Option<Shown<'a>>,
    #[serde(flatten)]
    detail: Detail,
    flagged: bool,
}

#[derive(Debug, Serialize)]
#[serde(untagged)]
enum Detail {
    Regression { lower: f64, upper: f64, residual: f64 },
    Classes { probability: f64 },
}

impl Guess {
    /// `classes` names the prediction's values, and is `None` in regression.
    pub fn of(prediction: &Prediction, classes: Option<&[String]>) -> Self {
        let Some(classes) = classes else {
            let interval = prediction.interval.map_or([f64::NAN; 2], Into::into);
            return prediction.values.first().map_or(Self::Nothing, |value| Self::Value(*value, interval));
        };
        let chances = || prediction.values.iter().zip(classes).enumerate();
        // Ties go to the class that sorts first, as in a replay.
        let best = chances().max_by(|(_, a), (_, b)| a.0.total_cmp(b.0).then(b.1.cmp(a.1)));
        let shown = if classes.len() == 2 { chances().max_by_key(|(_, (_, class))| *class) } else { best };
        best.zip(shown).map_or(Self::Nothing, |((best, _), (_, (chance, _)))| Self::Class(best, *chance))
    }
}

impl<'a> Answer<'a> {
    pub fn new(reply: &'a Reply, site: &'a str, classes: Option<&'a [String]>, flagged: bool) -> Self {
        let (observed, y) = match &reply.observed {
            Some(Observed::Value(y)) => (Some(Shown::Number(*y)), *y),
            Some(Observed::Class(class)) => (Some(Shown::Text(class)), f64::NAN),
            None => (None, f64::NAN),
        };
        let (prediction, detail) = match (reply.guess, classes) {
            (Guess::Value(value, [lower, upper]), _) => {
                (Some(Shown::Number(value)), Detail::Regression { lower, upper, residual: y - value })
            }
            (Guess::Class(index, probability), Some(classes)) => {
                (classes.get(index).map(|class| Shown::Text(class)), Detail::Classes { probability })
            }
            (_, Some(_)) => (None, Detail::Classes { probability: f64::NAN }),
            (_, None) => (None, Detail::Regression { lower: f64::NAN, upper: f64::NAN, residual: f64::NAN }),
        };
        Self { site, time: reply.time.as_deref(), event: reply.kind, observed, prediction, detail, flagged }
    }

    /// Appends the JSON. The time goes in as text, since a float would round a long one.
    pub fn write(&self, out: &mut Vec<u8>) {
        let (site, time) = (serde_json::Value::from(self.site), self.time.unwrap_or("null"));
        _ = write!(out, r#"{{"site":{site},"time":{time}"#);
        let brace = out.len();
        serde_json::to_writer(&mut *out, self).expect("an answer is plain data");
        out[brace] = b',';
    }
}
