//! The per-column settings (`--cyclic`, `--bounds`, `--lags`, `--categories`), parsed and applied.

use crate::error::{Error, Result};
use crate::feature::{Bounds, Input, Kind};
use crate::limits;
use crate::names::{find, natural_order, no_such_column, quoted};
use crate::options::TableOptions;

/// What one setting says about one column.
#[derive(Clone, Copy, Debug)]
enum Rule {
    Kind(Kind),
    Bounds(Bounds),
    Lag(usize),
}

/// Each rule, with its flag and its column.
#[derive(Debug)]
pub(crate) struct Rules(Vec<(&'static str, String, Rule)>);

impl Rules {
    pub fn parse(options: &TableOptions, target: &str) -> Result<Self> {
        let mut rules = Vec::new();
        let mut add = |flag, texts: &[String], form: &str, parse: fn(&str) -> Option<Rule>| {
            for text in texts {
                let (column, value) = text.rsplit_once('=').unwrap_or((target, text));
                let rule = parse(value.trim());
                let rule =
                    rule.ok_or_else(|| Error::setting(flag, format!("{} is not {form}", quoted(text))))?;
                rules.push((flag, column.trim().to_owned(), rule));
            }
            Ok(())
        };
        add("--cyclic", &options.cyclic, "COL=PERIOD with a period above 0, as in wind_dir=360", cyclic)?;
        add("--bounds", &options.bounds, "LOW:HIGH or COL=LOW:HIGH with LOW below HIGH", bounds)?;
        add("--lags", &options.lags, &format!("N or COL=N with N from 1 to {}", limits::LAG), lag)?;
        let category = |name: &String| ("--categories", name.trim().to_owned(), Rule::Kind(Kind::Category));
        rules.extend(options.categories.iter().map(category));
        Ok(Self(rules))
    }

    /// The columns that the rules name, each with its flag.
    pub fn columns(&self) -> impl Iterator<Item = (&'static str, &str)> {
        self.0.iter().map(|(flag, column, _)| (*flag, column.as_str()))
    }

    /// Applies the rules to the target and the features. Gives the target, then the inputs in name order,
    /// so that the order of a table's columns changes nothing.
    pub fn apply(&self, target: (&str, Kind), features: &[(String, Kind)]) -> Result<(Input, Vec<Input>)> {
        let new = |name: &str, kind, current| Input {
            name: name.to_owned(),
            kind,
            bounds: Bounds::default(),
            current,
            lags: Vec::new(),
        };
        let mut inputs = vec![new(target.0, target.1, false)];
        inputs.extend(features.iter().map(|(name, kind)| new(name, *kind, true)));
        let mut names: Vec<_> = inputs.iter().map(|input| input.name.clone()).collect();
        for (_, column, rule) in &self.0 {
            if matches!(rule, Rule::Lag(_)) && find(&names, column).is_none() {
                inputs.push(new(column, Kind::Number, false));
                names.push(column.clone());
            }
        }
        for (flag, column, rule) in &self.0 {
            let unknown = || Error::setting(flag, no_such_column(column, "among the features", &names[1..]));
            let index = find(&names, column).ok_or_else(unknown)?;
            match *rule {
                Rule::Kind(_) if index == 0 => {
                    return Err(Error::setting(
                        flag,
                        format!("{} is the target, not a feature", quoted(column)),
                    ));
                }
                Rule::Kind(kind) => inputs[index].kind = kind,
                Rule::Bounds(bounds) => inputs[index].bounds = bounds,
                Rule::Lag(lag) => inputs[index].lags.push(lag),
            }
        }
        for input in &mut inputs {
            if let [last] = input.lags[..] {
                input.lags = (1..=last).collect();
            }
            input.lags.sort_unstable();
            input.lags.dedup();
        }
        let target = inputs.remove(0);
        inputs.sort_by_cached_key(|input| natural_order(&input.name));
        Ok((target, inputs))
    }
}

fn finite(text: &str) -> Option<f64> {
    text.trim().parse().ok().filter(|number: &f64| number.is_finite())
}

fn cyclic(text: &str) -> Option<Rule> {
    finite(text).filter(|&period| period > 0.0).map(|period| Rule::Kind(Kind::Cyclic(period)))
}

fn lag(text: &str) -> Option<Rule> {
    text.parse().ok().filter(|lag| (1..=limits::LAG).contains(lag)).map(Rule::Lag)
}

fn bounds(text: &str) -> Option<Rule> {
    let (low, high) =
        text.split_once(':').or_else(|| text.split_once(',')).or_else(|| text.split_once(".."))?;
    let end = |text: &str, open| {
        if ["", open].contains(&text.trim()) { Some(None) } else { finite(text).map(Some) }
    };
    let (low, high) = (end(low, "-inf")?, end(high, "inf")?);
    low.zip(high).is_none_or(|(low, high)| low < high).then_some(Rule::Bounds(Bounds { low, high }))
}
