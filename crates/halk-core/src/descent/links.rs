//! The exchange between neighbours, and the dual step.
//!
//! For its sample x, site i sends a query (x, fᵢ(x)). Site j then knows both values, so it keeps μᵢⱼ and takes
//! the dual step. While μᵢⱼ > 0 it replies (x, fⱼ(x), μᵢⱼ). Neither side remembers a query, so none can go stale.

use serde::{Deserialize, Serialize};

use super::{Base, Descent, Role};
use crate::message::{Letter, Malformed, Post, To};
use crate::scaling::RecentMean;
use crate::{Gradient, LinkStatus};

/// The first of the message kinds that belong to the constraints.
pub(super) const QUERY: u8 = 128;
const REPLY: u8 = 129;

/// The labels that a site needs before its values are worth agreeing with. By then, a wild first one is known.
const WARM_UP: f64 = 8.0;
/// The default dual step at the n-th query is this over √n, on violation measured in tolerances.
const DUAL_STEP: f64 = 1.0;
/// A derived tolerance allows a gap of this many times the two sites' joint error.
const SLACK: f64 = 2.0;
/// The default sum of a site's penalties, over all its links.
const PENALTY: f64 = 0.1;

/// What a site keeps about one neighbour.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Link {
    multiplier: f64,
    disagreement: RecentMean,
    derived_tolerance: Option<f64>,
    replies_sent: u64,
    /// The number that the neighbour's latest reply bore, and the mean rise of that number.
    last_reply: u64,
    sent_per_arrival: RecentMean,
}

/// A decoded message. One is reused for all.
#[derive(Clone, Debug, Default)]
pub(super) struct Heard {
    x: Vec<f64>,
    /// The sender's value for each of this site's outputs, or NaN for a class that the sender does not know.
    values: Vec<f64>,
    /// The sender's typical error in a query, or the multiplier in a reply.
    amount: f64,
    /// How many replies the sender has sent on this link.
    number: u64,
}

impl Descent {
    /// Asks every neighbour about the input of the term at `term`.
    pub(super) fn query(&self, x: &[f64], term: usize, post: &mut Post<'_>) {
        let as_published = self.spec.options.step.is_some() && self.role != Role::Correction;
        if self.state.labels.count <= WARM_UP && !as_published {
            return;
        }
        post.send(To::All, QUERY, |message| {
            message.numbers(x);
            message.numbers(&self.state.terms[term].values);
            message.numbers(&[self.state.error.mean]);
        });
    }

    pub(super) fn hear(
        &mut self,
        letter: Letter<'_>,
        base: Base<'_>,
        post: &mut Post<'_>,
    ) -> Result<(), Malformed> {
        let (link, kind) = (letter.link, letter.kind);
        let mut heard = std::mem::take(&mut self.heard);
        let result = self.decode(letter, &mut heard);
        match kind {
            _ if result.is_err() => {}
            QUERY => self.answer(link, &heard, base, post),
            _ => self.feel(link, &heard, base),
        }
        self.heard = heard;
        result
    }

    fn decode(
        &self,
        Letter { kind, outputs, mut body, .. }: Letter<'_>,
        heard: &mut Heard,
    ) -> Result<(), Malformed> {
        heard.x.clear();
        for _ in 0..self.spec.width {
            heard.x.push(body.feature()?);
        }
        heard.values.clear();
        heard.values.resize(self.state.expansion.outputs.len(), f64::NAN);
        for output in outputs {
            heard.values[*output] = body.number()?;
        }
        heard.amount = body.number()?;
        heard.number = if kind == REPLY { body.take()? } else { 0 };
        if body.is_empty() && heard.amount >= 0.0 && matches!(kind, QUERY | REPLY) {
            Ok(())
        } else {
            Err(Malformed)
        }
    }

    /// Handles a query: fⱼ ← fⱼ − η μ ∂₂h κ(x, ·), a reply, and then the dual step.
    fn answer(&mut self, link: usize, heard: &Heard, base: Base<'_>, post: &mut Post<'_>) {
        // A site scales by its neighbours' samples only while it has none of its own to trust.
        if self.state.labels.count == 0.0 {
            self.state.reports.add(heard.values.first().copied().unwrap_or(f64::NAN));
            self.observe(&heard.x);
        }
        let (term, is_new) = self.term_at(&heard.x, &[], base);
        let (term, state) = (&mut self.state.terms[term], &mut self.state.links[link]);
        let (proximity, options) = (self.spec.proximity(link), &self.spec.options);
        let pairs = || heard.values.iter().zip(&term.values).filter(|(theirs, _)| !theirs.is_nan());
        let gap: f64 = pairs().map(|(theirs, ours)| proximity.value(*theirs, *ours)).sum();
        state.disagreement.add(gap);
        // Before either site has made an error, their gap is the only scale that a loss can go by.
        let error = Some(self.state.error.mean.max(heard.amount)).filter(|error| *error > 0.0);
        let error = error.unwrap_or_else(|| pairs().map(|(theirs, ours)| (theirs - ours).abs()).sum());
        let loss_curvature = self.loss.curvature(error);
        if self.role == Role::Penalty {
            let curvature = loss_curvature / proximity.curvature(state.disagreement.mean);
            state.multiplier = options.penalty.unwrap_or(PENALTY * curvature / self.spec.links.len() as f64);
        }
        let pulled = state.multiplier > 0.0 && options.gradient != Some(Gradient::Own);
        for ((theirs, ours), slope) in heard.values.iter().zip(&term.values).zip(&mut term.slopes) {
            if pulled && !theirs.is_nan() {
                *slope += state.multiplier * proximity.slopes(*theirs, *ours).1;
            }
        }
        if state.multiplier > 0.0 {
            state.replies_sent += 1;
            post.send(To::Link(link), REPLY, |message| {
                message.numbers(&heard.x);
                message.numbers(&term.values);
                message.numbers(&[state.multiplier]);
                message.put(&state.replies_sent);
            });
        }
        if pulled {
            term.stiffness += state.multiplier * proximity.curvature(state.disagreement.mean);
        } else if is_new {
            self.spare_terms.extend(self.state.terms.pop());
        }
        self.dual_step(link, gap, heard.amount, loss_curvature);
    }

    /// μ ← max(0, (1 − δη²) μ + η (h − γ + ν)).
    fn dual_step(&mut self, link: usize, gap: f64, their_error: f64, loss_curvature: f64) {
        let (state, options) = (&mut self.state.links[link], &self.spec.options);
        let (proximity, error) = (self.spec.proximity(link), self.state.error.mean);
        let tolerance = match (self.role, self.spec.tolerance(link)) {
            (Role::Penalty, _) | (Role::Correction, None) => return,
            (_, Some(tolerance)) => tolerance,
            // Sites need not agree with each other more closely than each agrees with its own labels.
            (Role::PrimalDual, None) => {
                *state.derived_tolerance.insert(proximity.value(SLACK * their_error.hypot(error), 0.0))
            }
        };
        let explicit = options.dual_step.or(options.step);
        let rate = explicit.unwrap_or_else(|| DUAL_STEP / state.disagreement.count.sqrt());
        // The default step is free of units: μ is in units of loss per h, and violation is relative.
        let unit = explicit.map_or_else(
            || {
                let typical = state.disagreement.mean.max(tolerance).max(1e-200);
                loss_curvature / proximity.curvature(typical) / typical
            },
            |_| 1.0,
        );
        let violation = gap - tolerance + options.margin.unwrap_or(0.0);
        let kept = 1.0 - options.damping.unwrap_or(0.0) * rate * rate;
        state.multiplier = (kept * state.multiplier + rate * (unit * violation)).clamp(0.0, 1e50);
    }

    /// Handles a reply: fᵢ ← fᵢ − η μ ∂₁h κ(x, ·). It uses fᵢ as it is now, so a late reply cannot overshoot.
    fn feel(&mut self, link: usize, heard: &Heard, base: Base<'_>) {
        let (term, _) = self.term_at(&heard.x, &[], base);
        let (term, state) = (&mut self.state.terms[term], &mut self.state.links[link]);
        // The neighbour felt the pull of every reply that it sent. Those that arrive stand in for the lost
        // ones, or the two ends would pull unequally and settle on the wrong answer.
        state.sent_per_arrival.add((heard.number as f64 - state.last_reply as f64).clamp(-64.0, 64.0));
        state.last_reply = heard.number;
        let multiplier = heard.amount * state.sent_per_arrival.mean.clamp(1.0, 4.0);
        let (proximity, mut gap) = (self.spec.reverse_proximity(link), 0.0);
        for ((theirs, ours), slope) in heard.values.iter().zip(&term.values).zip(&mut term.slopes) {
            if !theirs.is_nan() {
                *slope += multiplier * proximity.slopes(*ours, *theirs).0;
                gap += proximity.value(*ours, *theirs);
            }
        }
        term.stiffness += multiplier * proximity.curvature(state.disagreement.mean.max(gap));
    }

    pub(super) fn describe_link(&self, link: usize) -> LinkStatus {
        let Link { multiplier, disagreement, derived_tolerance, .. } = self.state.links[link];
        let tolerance = self.spec.tolerance(link).or(derived_tolerance);
        LinkStatus { multiplier, disagreement: disagreement.mean, tolerance, weight: None }
    }
}
