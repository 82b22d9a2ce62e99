//! The three messages of this method.

use super::grid::Evidence;
use super::model::{BATCH, Model};
use super::rows::{Rows, Tag};
use super::settings::Settings;
use crate::To;
use crate::message::{LARGEST, Letter, Malformed, Post};

/// The sender's evidence, whether it is stuck and its error, then inputs with its function's values there.
pub(super) const REPORT: u8 = 0;
/// The sender's latest error, in units of its usual one.
pub(super) const PULSE: u8 = 1;
/// The sender's errors are larger than usual. It has no body.
pub(super) const WARNING: u8 = 2;

/// The steps into which a pulse divides the usual error.
const PULSE_STEPS: f64 = 16.0;

pub(super) fn send_report(
    settings: &Settings,
    model: &Model,
    news: &Rows,
    labelled: bool,
    post: &mut Post<'_>,
) {
    let rows: Vec<_> = news.iter().filter(|row| row.y.iter().all(|y| y.abs() <= LARGEST)).collect();
    let stuck = !settings.classifies && model.plan.ranges.is_stuck();
    // A site that may be stuck says so at once, though its function has not moved.
    if !rows.is_empty() || (stuck && model.learned <= 4.0 && labelled) {
        post.send(To::All, REPORT, |writer| {
            writer.put(&(model.losses.evidence(), stuck));
            writer.numbers(&[model.losses.mean().sqrt().min(LARGEST)]);
            for row in rows {
                writer.numbers(row.x);
                writer.numbers(row.y);
            }
        });
    }
}

/// Queues a report's rows. All of it is checked before any of it is kept.
pub(super) fn receive_report(model: &mut Model, width: usize, letter: Letter<'_>) -> Result<(), Malformed> {
    let Letter { link, outputs, mut body, .. } = letter;
    let (evidence, stuck, error): (Evidence, bool, f64) = (body.take()?, body.take()?, body.number()?);

    if outputs.is_empty() || !evidence.iter().all(|entry| (0.0..1e15).contains(entry)) {
        return Err(Malformed);
    }
    let (mut ahead, mut rows) = (body.clone(), 0);
    while !ahead.is_empty() {
        (0..width).try_for_each(|_| ahead.feature().map(drop))?;
        outputs.iter().try_for_each(|_| ahead.number().map(drop))?;
        rows += 1;
    }
    if rows > BATCH {
        return Err(Malformed);
    }
    for _ in 0..rows {
        let (x, y) = model.reports.push(Tag { link: Some(link), weight: 1.0, trust: 1.0 });
        x.iter_mut().try_for_each(|x| body.feature().map(|feature| *x = feature))?;
        outputs.iter().try_for_each(|output| body.number().map(|value| y[*output] = value))?;
    }
    let neighbour = &mut model.sources.links[link];
    (neighbour.evidence, neighbour.stuck, neighbour.error) = (evidence, stuck, error * error);
    Ok(())
}

pub(super) fn send_pulse(error: f64, post: &mut Post<'_>) {
    post.send(To::All, PULSE, |writer| writer.put(&((error * PULSE_STEPS).round() as i8)));
}

pub(super) fn read_pulse(mut letter: Letter<'_>) -> Result<f64, Malformed> {
    let steps: i8 = letter.body.take()?;
    if letter.body.is_empty() { Ok(f64::from(steps) / PULSE_STEPS) } else { Err(Malformed) }
}
