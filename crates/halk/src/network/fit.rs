//! Replaying a table: batches go to the sites, and their answers to the scores and to observers.

use std::ops::Range;
use std::time::Instant;

use halk_table::{Batch, Table};

use super::Network;
use crate::replay::Progress;
use crate::summary::Run;
use crate::{Answers, Backend, Result, Rounds};

/// Rows that have just been predicted.
#[derive(Clone, Copy, Debug)]
pub struct Played<'a> {
    /// The rows, as the sites got them.
    pub rounds: Rounds<'a>,
    /// An answer for each.
    pub answers: &'a Answers,
    /// Each row's label to judge by: as in `rounds` but also for rows that are not learned, and NaN if it is wild.
    pub observed: &'a [f64],
    /// Each row's time, for [`Schema::time_text`](halk_table::Schema::time_text).
    pub times: &'a [i64],
    /// Each row's position in the input.
    pub positions: &'a [u64],
    /// The rows of this table that came before these.
    pub before: u64,
}

/// Watches a replay from outside: to write predictions, draw progress, or stop it with an error.
pub trait Observer {
    /// Sees rows after they were predicted, and the network before their last round ends.
    fn see(&mut self, network: &Network, played: &Played<'_>) -> Result<()>;

    /// The most rows that should pass between calls. Calls still come only between rounds.
    fn stride(&self) -> usize {
        usize::MAX
    }
}

impl<F: FnMut(&Network, &Played<'_>) -> Result<()>> Observer for F {
    fn see(&mut self, network: &Network, played: &Played<'_>) -> Result<()> {
        self(network, played)
    }
}

/// A batch in the network's own numbering of sites, rounds and classes.
#[derive(Default)]
struct Numbered {
    site: Vec<u32>,
    round: Vec<u64>,
    label: Vec<f64>,
    observed: Vec<f64>,
}

impl Network {
    /// Replays a table, predicting each row before learning it. New sites and classes join.
    ///
    /// Pass the result to [`summary`](Self::summary).
    pub fn fit(&mut self, table: &Table, observers: &mut [&mut dyn Observer]) -> Result<Run> {
        self.prepare(table)?;
        let run = self.play_table(table, observers, None);
        self.replay.use_one_thread();
        run
    }

    /// Like [`fit`](Self::fit), with the sites running elsewhere. Their final states come back into this network.
    ///
    /// `start` is called once the table's sites have joined, and with no round open.
    pub fn fit_on<B: Backend>(
        &mut self,
        table: &Table,
        observers: &mut [&mut dyn Observer],
        start: impl FnOnce(&Self) -> Result<B>,
    ) -> Result<Run> {
        if self.blueprint.settings.faults.any() {
            return Err(crate::Error::Input(
                "faults such as --drop are rehearsed by fit and compare only".into(),
            ));
        }
        self.prepare(table)?;
        self.flush()?;
        let mut backend = start(self)?;
        let run = self.play_table(table, observers, Some(&mut backend))?;
        let (states, mut traffic) = backend.finish()?;
        traffic += self.traffic();
        self.restore(&states, Progress::default())?;
        self.replay.add_traffic(traffic);
        self.stream.close();
        Ok(run)
    }

    /// Takes in a table's schema, sites and classes. [`fit`](Self::fit) does so too; call it first only to see
    /// the [`classes`](Self::classes) that the answers will follow.
    pub fn prepare(&mut self, table: &Table) -> Result<()> {
        if table.schema().feature_names() != self.blueprint.schema.feature_names() {
            return Err(crate::Error::Input(
                "the table's features are not the network's; read it with open_more".into(),
            ));
        }
        self.wake()?;
        self.welcome(table.sites(), table.coordinates())?;
        self.blueprint.schema = table.schema().clone();
        table.classes().iter().for_each(|class| _ = self.class_index(class));
        Ok(())
    }

    fn play_table(
        &mut self,
        table: &Table,
        observers: &mut [&mut dyn Observer],
        mut backend: Option<&mut dyn Backend>,
    ) -> Result<Run> {
        let sites: Vec<_> = table.sites().iter().map(|site| self.blueprint.graph.add_site(site)).collect();
        let classes: Vec<_> = table.classes().iter().map(|class| self.class_index(class) as f64).collect();
        let mut loads = vec![1; self.agents().len()];
        sites.iter().zip(table.site_rows()).for_each(|(site, rows)| loads[*site] += rows);
        let threads = self.blueprint.settings.threads();
        let stride = observers.iter().map(|observer| observer.stride()).min().unwrap_or(usize::MAX);
        let mut run = Run::new(self, table);
        let (mut batch, mut numbered, mut answers) =
            (Batch::default(), Numbered::default(), Answers::default());
        let mut encoder = self.stream.encoder.clone();
        let mut batches = table.batches(&mut encoder)?;
        let mut result = Ok(());
        let mut reading = Instant::now();
        while result.is_ok() && batches.fill(&mut batch)? {
            run.seconds.read += reading.elapsed().as_secs_f64();
            let mut learning = Instant::now();
            self.number(&batch, &sites, &classes, &mut numbered, &mut run);
            for part in parts(&numbered.round, stride) {
                let rounds = numbered.rounds(&batch, part.clone(), self.classes.as_deref());
                if let Some(backend) = &mut backend {
                    answers.reset(rounds.classes);
                    backend.play(&rounds, &mut answers)?;
                } else {
                    if part.start == 0 {
                        let whole = numbered.rounds(&batch, 0..batch.len(), None);
                        self.replay.use_threads(threads, &whole, &loads)?;
                    }
                    self.replay.play(&rounds, &mut answers)?;
                }
                let played = Played {
                    rounds,
                    answers: &answers,
                    observed: &numbered.observed[part.clone()],
                    times: &batch.rounds[part.clone()],
                    positions: &batch.rows[part],
                    before: run.rows_played(),
                };
                run.score(&played);
                run.seconds.learn += learning.elapsed().as_secs_f64();
                // After a failure the batch is still finished, so the network is left in step with its encoder.
                result = result
                    .and_then(|()| observers.iter_mut().try_for_each(|observer| observer.see(self, &played)));
                learning = Instant::now();
            }
            reading = Instant::now();
        }
        drop(batches);
        self.stream.encoder = encoder;
        result.map(|()| run)
    }

    fn number(
        &mut self,
        batch: &Batch,
        sites: &[usize],
        classes: &[f64],
        numbered: &mut Numbered,
        run: &mut Run,
    ) {
        let Numbered { site, round, label, observed } = numbered;
        site.clear();
        round.clear();
        label.clear();
        observed.clear();
        for row in 0..batch.len() {
            let (index, mut value) = (sites[batch.sites[row] as usize], batch.labels[row]);
            if self.classes.is_some() && !value.is_nan() {
                value = classes[value as usize];
            }
            let (number, is_new) = self.stream.place(index, batch.rounds[row]);
            run.overlapping += u64::from(!is_new);
            site.push(index as u32);
            round.push(number);
            label.push(if is_new && batch.learn[row] { value } else { f64::NAN });
            observed.push(run.screen(index, value));
        }
    }
}

impl Numbered {
    fn rounds<'a>(
        &'a self,
        batch: &'a Batch,
        part: Range<usize>,
        classes: Option<&'a [String]>,
    ) -> Rounds<'a> {
        Rounds {
            width: batch.width,
            features: &batch.features[part.start * batch.width..part.end * batch.width],
            site: &self.site[part.clone()],
            round: &self.round[part.clone()],
            label: &self.label[part],
            classes,
        }
    }
}

/// Cuts rows into runs of whole rounds, each ending at the first chance after `stride` rows.
fn parts(rounds: &[u64], stride: usize) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let rest = rounds.get(start..).filter(|rest| !rest.is_empty())?;
        let last = rest[stride.clamp(1, rest.len()) - 1];
        let part = start..start + rest.partition_point(|round| *round <= last);
        start = part.end;
        Some(part)
    })
}
