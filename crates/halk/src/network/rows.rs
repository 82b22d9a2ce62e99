//! Feeding a network one row at a time.

use halk_core::Prediction;
use halk_table::Row;

use super::Network;
use crate::{Answer, Answers, Result, Rounds};

#[derive(Debug, Default)]
pub(super) struct Buffers {
    answers: Answers,
    prediction: Prediction,
}

impl Network {
    /// Predicts a row, and learns its label when its round ends. A new site or class joins.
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

    /// The answer that [`feed`](Self::feed) would give for a row, without taking the row in.
    ///
    /// A row with a later time ends the open round, as it would when fed.
    pub fn preview(&mut self, row: &mut Row) -> Result<Answer<'_>> {
        self.wake()?;
        let site = self.site_of(row)?;
        self.stream.encoder.peek(row)?;
        if !self.stream.is_open(row.round()) {
            self.stream.close();
            self.replay.close()?;
        }
        let (agent, Buffers { answers, prediction }) = (&self.replay.agents[site], &mut self.buffers);
        agent.predict(row.features(), prediction);
        answers.reset(self.classes.as_deref());
        answers.push(prediction, agent.status().flagged, agent.classes(), self.classes.as_deref());
        Ok(answers.get(0))
    }

    fn site_of(&mut self, row: &Row) -> Result<usize> {
        if let Some(site) = self.blueprint.graph.find(row.site()) {
            return Ok(site);
        }
        self.welcome(&[row.site().to_owned()], None)?;
        Ok(self.blueprint.graph.add_site(row.site()))
    }
}
