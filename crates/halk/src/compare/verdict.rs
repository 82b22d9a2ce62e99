//! What a comparison means, in plain sentences.

use super::{Comparison, Contender};
use crate::rounded;

/// Errors within this share of each other are called the same.
const SAME: f64 = 0.01;

/// How one error stands to another.
enum Standing {
    Lower,
    Same,
    Higher,
}

/// The standing of `error` against `other`, and the words for it, which `other`'s name completes.
fn against(error: f64, other: f64) -> (Standing, String) {
    let percent = |share: f64| format!("{:.*}%", usize::from(share < 0.0995), 100.0 * share);
    if error < (1.0 - SAME) * other {
        (Standing::Lower, format!("{} below", percent(1.0 - error / other)))
    } else if error > 2.0 * other {
        (Standing::Higher, "more than twice".into())
    } else if error > (1.0 + SAME) * other {
        (Standing::Higher, format!("{} above", percent(error / other - 1.0)))
    } else {
        (Standing::Same, "within 1% of".into())
    }
}

pub(super) fn sentences(comparison: &Comparison) -> Vec<String> {
    let (chosen, summary) = (comparison.chosen, &comparison.results[0].summary);
    let Some(error) = summary.score.error() else {
        return vec!["No labelled rows were scored, so there is nothing to compare.".into()];
    };
    let measure = if summary.classes.is_some() { "log loss" } else { "RMSE" };
    let best_of = |among: &dyn Fn(Contender) -> bool| {
        let scored = Contender::ALL.into_iter().filter_map(|name| Some((name, comparison.error(name)?)));
        scored.filter(|(name, _)| among(*name)).min_by(|a, b| a.1.total_cmp(&b.1))
    };
    let mut sentences = vec![format!("{chosen} has {measure} {}.", rounded(error))];

    if let Some((name, trivial)) = best_of(&|name| matches!(name, Contender::Persistence | Contender::Mean)) {
        let what = if name == Contender::Mean { "each site's average" } else { "each site's latest label" };
        let (standing, words) = against(error, trivial);
        let lead = match standing {
            Standing::Lower => "It beats the trivial baselines",
            Standing::Same => "A trivial baseline does as well",
            Standing::Higher => "A trivial baseline wins",
        };
        sentences
            .push(format!("{lead}: the error is {words} that of repeating {what} ({}).", rounded(trivial)));
    }
    if summary.links.is_empty() {
        sentences.push("No sites are linked, so neighbours play no part.".into());
    } else if let Some((entry, alone)) =
        comparison.entry(Contender::Alone).zip(comparison.error(Contender::Alone))
    {
        let pairs = summary.sites.iter().zip(&entry.summary.sites);
        let pairs: Vec<_> =
            pairs.filter_map(|(with, without)| with.score.error().zip(without.score.error())).collect();
        let gain = pairs.iter().filter(|(with, without)| *with < (1.0 - SAME) * without).count();
        let lose = pairs.iter().filter(|(with, without)| *with > (1.0 + SAME) * without).count();
        let (standing, words) = against(error, alone);
        let lead = match standing {
            Standing::Lower => "Neighbours help",
            Standing::Same => "Neighbours do not help",
            Standing::Higher => "Neighbours do not help, they hurt",
        };
        sentences.push(format!(
            "{lead}: the error is {words} that of learning alone ({}). Sites that gain over 1%: {gain} of {}; \
             that lose as much: {lose}.",
            rounded(alone),
            pairs.len(),
        ));
    }
    if let Some(pooled) = comparison.error(Contender::Pooled).filter(|_| summary.sites.len() > 1) {
        let (standing, words) = against(error, pooled);
        let lead = match standing {
            Standing::Lower | Standing::Same => "A central model does no better",
            Standing::Higher => "A central model does better",
        };
        sentences
            .push(format!("{lead}: the error is {words} that of pooling all rows ({}).", rounded(pooled)));
    }
    if let Some((name, best)) = best_of(&Contender::is_networked).filter(|best| best.1 < (1.0 - SAME) * error)
    {
        let flags = if name == Contender::HalkLinear { "halk --kernel linear" } else { name.name() };
        sentences.push(format!("Another method does better here: --method {flags} ({}).", rounded(best)));
    }
    sentences
}
