//! What linear sites tell each other, and how they combine it. Every message is a whole state, so any may be lost.

use serde::{Deserialize, Serialize};

use super::scaling::Spread;
use super::{Linear, Sharing};
use crate::message::{LARGEST, Letter, Malformed, Post, Reader, To};
use crate::scaling::RecentMean;
use crate::vector::add_scaled;

/// Weights that have just learned a label.
const LEARNED: u8 = 0;
/// Weights from a site that had no label, which keep the network connected through it. They are never answered.
const RELAYED: u8 = 1;
const SPREADS: u8 = 2;

/// What a site keeps about one neighbour.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Link {
    /// Its latest weights for each output, in this site's coordinates. Empty for a class that it has not sent.
    pub weights: Vec<Vec<f64>>,
    /// Its number of neighbours.
    degree: u32,
    /// Whether the weights have come since the last step.
    fresh: bool,
    pub spreads: Vec<Spread>,
    /// h between the two functions. Inputs never travel, so it is measured at this site's.
    pub disagreement: RecentMean,
}

/// What has happened since the last step.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct News {
    pub labelled: bool,
    /// Whether a neighbour has learned a label.
    prompted: bool,
    /// Whether the last step sent weights.
    spoke: bool,
    spreads: bool,
}

impl Linear {
    pub(super) fn send_spreads(&self, post: &mut Post<'_>) {
        post.send(To::All, SPREADS, |message| {
            for Spread { count, mean, deviation } in
                (0..self.spec.width).map(|k| self.state.scaling.spread(k))
            {
                message.numbers(&[count, mean, deviation]);
            }
        });
    }

    pub(super) fn hear(
        &mut self,
        Letter { link, kind, outputs, mut body }: Letter<'_>,
    ) -> Result<(), Malformed> {
        let (state, width) = (&mut self.state, self.spec.width);
        if kind == SPREADS {
            state.links[link].spreads = read_spreads(body, width)?;
            state.news.spreads = true;
            return Ok(());
        }
        let degree = body.take()?;
        self.scratch.clear();
        for _ in 0..outputs.len() * (1 + width) {
            self.scratch.push(body.number()?);
        }
        if !(body.is_empty() && matches!(kind, LEARNED | RELAYED)) {
            return Err(Malformed);
        }
        if std::mem::take(&mut state.news.spreads) {
            // The weights may have slopes on features that only the new spreads show to vary.
            self.rescale();
        }
        let state = &mut self.state;
        self.scratch.chunks_mut(1 + width).for_each(|weights| state.scaling.standardise(weights));
        if !self.scratch.iter().all(|weight| weight.abs() <= LARGEST) {
            return Err(Malformed);
        }
        let link = &mut state.links[link];
        link.weights.resize(state.weights.len(), Vec::new());
        for (output, weights) in outputs.iter().zip(self.scratch.chunks(1 + width)) {
            weights.clone_into(&mut link.weights[*output]);
        }
        (link.degree, link.fresh) = (degree, true);
        state.news.prompted |= kind == LEARNED;
        Ok(())
    }

    /// Takes in the weights that have arrived, and sends this site's if they are news.
    pub(super) fn exchange(&mut self, post: &mut Post<'_>) {
        let news = std::mem::take(&mut self.state.news);
        if news.spreads {
            self.rescale();
        }
        let is_blank = self.state.error.count == 0.0;
        let combines = self.sharing == Sharing::Consensus || is_blank;
        if combines && self.state.links.iter().any(|link| link.fresh) {
            self.combine(is_blank);
        }
        self.state.links.iter_mut().for_each(|link| link.fresh = false);
        if news.labelled || (combines && news.prompted && !news.spoke) {
            self.state.news.spoke = true;
            post.send(To::All, if news.labelled { LEARNED } else { RELAYED }, |message| {
                message.put(&(self.state.links.len() as u32));
                for weights in &self.state.weights {
                    self.state.scaling.to_raw(weights).for_each(|weight| message.numbers(&[weight]));
                }
            });
        }
    }

    /// w ← w + Σ aⱼ (wⱼ − w). Metropolis weights aⱼ are symmetric, so all sites count alike in the limit.
    /// A site that has had no label has no opinion, and takes its neighbours' mean.
    fn combine(&mut self, is_blank: bool) {
        let state = &mut self.state;
        for (output, weights) in state.weights.iter_mut().enumerate() {
            let heard = state.links.iter().filter(|link| link.fresh || is_blank);
            let heard = heard.filter_map(|link| Some((link.degree as usize, link.weights_of(output)?)));
            let count = heard.clone().count();
            self.scratch.clone_from(weights);
            for (degree, theirs) in heard {
                let share = 1.0 / if is_blank { count } else { 1 + degree.max(state.links.len()) } as f64;
                add_scaled(weights, share, theirs);
                add_scaled(weights, -share, &self.scratch);
            }
        }
        state.extend_average();
    }
}

impl Link {
    pub fn weights_of(&self, output: usize) -> Option<&[f64]> {
        self.weights.get(output).map(Vec::as_slice).filter(|weights| !weights.is_empty())
    }
}

fn read_spreads(mut body: Reader<'_>, width: usize) -> Result<Vec<Spread>, Malformed> {
    let read = |_| Ok(Spread { count: body.number()?, mean: body.number()?, deviation: body.number()? });
    let spreads: Vec<_> = (0..width).map(read).collect::<Result<_, Malformed>>()?;
    let is_possible = |spread: &Spread| (0.0..1e19).contains(&spread.count) && spread.deviation >= 0.0;
    if body.is_empty() && spreads.iter().all(is_possible) { Ok(spreads) } else { Err(Malformed) }
}
