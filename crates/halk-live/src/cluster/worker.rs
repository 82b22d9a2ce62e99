//! A node of `halk cluster`, which takes its rows and its pace from its parent.

use std::collections::VecDeque;
use std::io::{stdin, stdout};
use std::path::Path;
use std::sync::mpsc::{self, Receiver};

use halk::{Answers, Rounds};
use halk_core::Prediction;

use super::lockstep::Lockstep;
use super::wire::{self, Order, Outcome, Share};
use crate::config::Config;
use crate::host::Host;
use crate::recipe::Start;
use crate::state::ledger::Observed;
use crate::{Error, Result};

/// A row that has been predicted, and waits for the round in which its label is due.
struct Waiting {
    due: u64,
    site: usize,
    x: Vec<f64>,
    issued: Prediction,
    label: Observed,
}

struct Worker {
    host: Host,
    lockstep: Lockstep,
    width: usize,
    delay: u64,
    waiting: VecDeque<Waiting>,
    /// The first round that was played, and the one that is open.
    span: Option<(u64, u64)>,
}

/// Runs until the parent closes standard input, as it does however it ends.
pub(crate) fn run(config: &Path, delay: u64) -> Result<()> {
    let (order, orders) = mpsc::channel();
    let listener = std::thread::spawn(move || {
        while let Some(next) = wire::read(&mut stdin().lock()) {
            _ = order.send(next);
        }
        std::process::exit(0);
    });
    if let Err(fault) = serve(config, delay, &orders) {
        tell(&Outcome::Failed { reason: fault.to_string(), is_usage: fault.is_bad_input() });
    }
    listener.join().map_err(|_| Error::Failed("cannot read from halk cluster".into()))
}

fn tell(outcome: &Outcome) {
    _ = wire::write(&mut stdout().lock(), outcome);
}

fn serve(config: &Path, delay: u64, orders: &Receiver<Order>) -> Result<()> {
    let config = Config::load(config)?;
    let state = Start::load(&config)?.state(&config.placements(), config.remember())?;
    let lockstep = Lockstep::connect(&config)?;
    let width = state.recipe.schema.width();
    let mut worker =
        Worker { host: state.host, lockstep, width, delay, waiting: VecDeque::new(), span: None };
    tell(&Outcome::Ready);
    for order in orders {
        tell(&match order {
            Order::Play(share) => Outcome::Played(worker.play(&share)?),
            Order::Finish => worker.finish()?,
        });
    }
    Ok(())
}

impl Worker {
    fn play(&mut self, share: &Share) -> Result<Answers> {
        let Share { features, site, round, label, classes, all_rounds } = share;
        let rounds = Rounds { width: self.width, features, site, round, label, classes: classes.as_deref() };
        let (mut answers, mut rows) = (Answers::default(), (0..round.len()).peekable());
        answers.reset(rounds.classes);
        for &now in all_rounds {
            let (first, open) = self.span.unwrap_or((now, now));
            if open != now {
                self.close(open)?;
            }
            self.span = Some((first, now));
            while let Some(row) = rows.next_if(|row| round[*row] == now) {
                let (site, x, mut issued) = (site[row] as usize, rounds.x(row), Prediction::default());
                let agent = &self.host.agents[site];
                agent.predict(x, &mut issued);
                answers.push(&issued, agent.status().flagged, agent.classes(), rounds.classes);
                if let Some(label) = rounds.label(row) {
                    self.waiting.push_back(Waiting {
                        due: now + self.delay,
                        site,
                        x: x.to_vec(),
                        issued,
                        label: label.into(),
                    });
                }
            }
        }
        Ok(answers)
    }

    fn close(&mut self, round: u64) -> Result<()> {
        while let Some(Waiting { site, x, issued, label, .. }) =
            self.waiting.pop_front_if(|row| row.due <= round)
        {
            self.host.learn(site, &x, &issued, label.label());
        }
        self.host.close(&mut self.lockstep)
    }

    fn finish(&mut self) -> Result<Outcome> {
        if let Some((first, open)) = self.span.take() {
            (open.max(first + self.delay)..=open + self.delay).try_for_each(|round| self.close(round))?;
        }
        Ok(Outcome::Finished(
            self.host.agents.iter().map(|agent| agent.save().into()).collect(),
            self.host.traffic,
        ))
    }
}
