//! Feeding a network one row at a time.

use halk_core::Prediction;
use halk_table::Row;

use super::Network;
use crate::graph::look_alike;
use crate::{Answer, Answers, Result, Rounds};

#[derive(Debug, Default)]
pub(super) struct Buffers {
    answers: Answers,
    prediction: Prediction,
    overlapped: bool,
}

impl Network {
    /// Predicts a row, and learns its label when its round ends. A new site or class joins. A row that
    /// is refused changes nothing.
    ///
    /// Rows fed one by one get the same answers as a table of them. Probabilities follow [`classes`](Self::classes).
    pub fn feed(&mut self, row: &mut Row) -> Result<Answer<'_>> {
        self.wake()?;
        let site = self.site_of(row)?;
        self.stream.encoder.encode(row)?;
        let label = match row.class() {
            Some(class) => self.class_index(class) as f64,
            None => row.label(),
        };
        let (round, is_new) = self.stream.place(site, row.round());
        self.buffers.overlapped = !is_new;
        let rounds = Rounds {
            width: row.features().len(),
            features: row.features(),
            site: &[site as u32],
            round: &[round],
            label: &[if is_new && row.learn() { label } else { f64::NAN }],
            classes: self.classes.as_deref(),
        };
        self.replay.play(&rounds, &mut self.buffers.answers)?;
        Ok(self.buffers.answers.get(0))
    }

    /// Whether the last row that was fed lay before its site's latest time, and so was not learned.
    pub fn overlapped(&self) -> bool {
        self.buffers.overlapped
    }

    /// The known site that `name` is probably a slip for. `None` if the name itself is known.
    pub fn site_meant_by(&self, name: &str) -> Option<&str> {
        let graph = &self.blueprint.graph;
        if graph.find(name).is_some() {
            return None;
        }
        graph.sites().iter().map(|site| site.name.as_str()).find(|known| look_alike(name, known))
    }

    /// The answer that [`feed`](Self::feed) would give for a row, without taking the row in. A new site does not join.
    ///
    /// A row with a later time says that the open round is over, as it would when fed. A row that lacks its time
    /// is answered as if it came after all others, and the round stays open.
    pub fn preview(&mut self, row: &mut Row) -> Result<Answer<'_>> {
        self.stream.encoder.peek(row)?;
        let Some(site) = self.blueprint.graph.find(row.site()) else {
            let mut trial = self.duplicate()?;
            trial.welcome(&[row.site().to_owned()], None)?;
            trial.preview(row)?;
            self.buffers.answers = trial.buffers.answers;
            return Ok(self.buffers.answers.get(0));
        };
        if row.round() == i64::MAX {
            self.look_past_round()?;
        } else {
            self.wake()?;
            if !self.stream.is_open(row.round()) {
                self.stream.close();
                self.replay.close()?;
            }
        }
        let (agent, Buffers { answers, prediction, .. }) = (&self.replay.agents[site], &mut self.buffers);
        agent.predict(row.features(), prediction);
        answers.reset(self.classes.as_deref());
        answers.push(prediction, agent.status().flagged, agent.classes(), self.classes.as_deref());
        Ok(answers.get(0))
    }

    fn site_of(&mut self, row: &mut Row) -> Result<usize> {
        if let Some(site) = self.blueprint.graph.find(row.site()) {
            return Ok(site);
        }
        // A row that will be refused must not bring its site in.
        self.stream.encoder.keeping([]).encode(row)?;
        self.welcome(&[row.site().to_owned()], None)?;
        Ok(self.blueprint.graph.add_site(row.site()))
    }
}
