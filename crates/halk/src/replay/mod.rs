//! The replay engine: takes every site's agent through the rounds, on as many threads as pay.

mod barrier;
mod late;
mod mail;
mod worker;

use std::sync::{Mutex, PoisonError};

use halk_core::Agent;
use rayon::ThreadPool;
use serde::{Deserialize, Serialize};

use crate::faults::Faults;
use crate::{Answers, Blueprint, Error, Result, Rounds, Traffic};
use barrier::BreakOnPanic;
use late::Late;
use mail::{Office, Routes};
use worker::{Shared, Shift, Waiting, Worker};

/// The fewest rows in a round, and in a batch, that repay a thread of their own.
const ROWS_PER_THREAD: [usize; 2] = [4, 64];

/// The engine's own state, apart from the agents. It does not depend on the number of threads.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Progress {
    open: Option<u64>,
    waiting: Vec<Waiting>,
    late: Vec<Late>,
    traffic: Traffic,
}

impl Progress {
    pub fn fits(&self, sites: usize, width: usize) -> bool {
        self.waiting.iter().all(|entry| entry.fits(sites, width))
            && self.late.iter().all(|late| late.fits(sites))
    }
}

#[derive(Debug)]
pub(crate) struct Replay {
    pub agents: Vec<Agent>,
    routes: Routes,
    delay: u64,
    faults: Option<Faults>,
    /// The round whose rows have been predicted and whose end has not come.
    open: Option<u64>,
    workers: Vec<Worker>,
    office: Office,
    /// A thread for each worker, while a long call lasts.
    pool: Option<ThreadPool>,
}

impl Replay {
    pub fn new(agents: Vec<Agent>, blueprint: &Blueprint, progress: Progress) -> Self {
        let (graph, delay) = (&blueprint.graph, blueprint.settings.delay());
        let mut worker = Worker::new(0..agents.len());
        (worker.waiting, worker.traffic) = (progress.waiting.into(), progress.traffic);
        worker.late.extend(progress.late);
        let (routes, office, faults) = (Routes::new(graph), Office::new(1), Faults::new(blueprint));
        Self { agents, routes, delay, faults, open: progress.open, workers: vec![worker], office, pool: None }
    }

    pub fn progress(&self) -> Progress {
        let mut waiting: Vec<_> = self.workers.iter().flat_map(|worker| &worker.waiting).cloned().collect();
        waiting.sort_by_key(|entry| (entry.round, entry.site));
        let mut late: Vec<_> = self.workers.iter().flat_map(|worker| &worker.late).cloned().collect();
        late.sort();
        Progress { open: self.open, waiting, late, traffic: self.traffic() }
    }

    pub fn traffic(&self) -> Traffic {
        let mut total = Traffic::default();
        self.workers.iter().for_each(|worker| total += worker.traffic);
        total
    }

    pub fn add_traffic(&mut self, traffic: Traffic) {
        self.workers[0].traffic += traffic;
    }

    /// How many labels wait to be learned.
    pub fn waiting(&self) -> usize {
        self.workers.iter().map(|worker| worker.waiting.len()).sum()
    }

    /// Shares the sites out among up to `threads`, if rounds like these are large enough. `loads` is each site's work.
    pub fn use_threads(&mut self, threads: usize, rounds: &Rounds<'_>, loads: &[u64]) -> Result<()> {
        let rows = rounds.round.len();
        let per_round = rows / rounds.round.chunk_by(|a, b| a == b).count().max(1);
        let useful = (per_round / ROWS_PER_THREAD[0]).min(rows / ROWS_PER_THREAD[1]).min(self.agents.len());
        let threads = threads.min(useful).max(1);
        if threads == self.workers.len() {
            return Ok(());
        }
        self.pool = (threads > 1)
            .then(|| rayon::ThreadPoolBuilder::new().num_threads(threads).build())
            .transpose()
            .map_err(|error| Error::Failed(format!("cannot start {threads} threads: {error}")))?;
        let total = loads.iter().sum::<u64>() as f64;
        let (mut start, mut taken) = (0, 0.0);
        let ranges = (1..=threads).map(|worker| {
            let first = start;
            let share = total * worker as f64 / threads as f64;
            while start < loads.len() && (worker == threads || taken + loads[start] as f64 / 2.0 <= share) {
                taken += loads[start] as f64;
                start += 1;
            }
            first..start
        });
        self.share_out(ranges.map(Worker::new).collect());
        Ok(())
    }

    /// Ends the other threads.
    pub fn use_one_thread(&mut self) {
        if self.pool.take().is_some() {
            self.share_out(vec![Worker::new(0..self.agents.len())]);
        }
    }

    fn share_out(&mut self, mut workers: Vec<Worker>) {
        let Progress { waiting, late, traffic, .. } = self.progress();
        for entry in waiting {
            let owner = workers.partition_point(|worker| worker.sites.end <= entry.site as usize);
            workers[owner].waiting.push_back(entry);
        }
        for message in late {
            let owner = workers.partition_point(|worker| worker.sites.end <= message.to as usize);
            workers[owner].late.insert(message);
        }
        workers[0].traffic = traffic;
        self.office = Office::new(workers.len());
        self.workers = workers;
    }

    /// Predicts each row, and ends each round as the next begins. The last one stays open.
    pub fn play(&mut self, rounds: &Rounds<'_>, answers: &mut Answers) -> Result<()> {
        let open = self.open;
        self.open = rounds.round.last().copied().or(open);
        self.run(|shift| shift.play(rounds, open))?;
        if let [worker] = &mut self.workers[..] {
            std::mem::swap(answers, &mut worker.answers);
            return Ok(());
        }
        answers.reset(rounds.classes);
        let mut taken = vec![0; self.workers.len()];
        for site in rounds.site {
            let owner = self.workers.partition_point(|worker| worker.sites.end <= *site as usize);
            answers.push_from(&self.workers[owner].answers, taken[owner]);
            taken[owner] += 1;
        }
        Ok(())
    }

    /// Ends the open round.
    pub fn close(&mut self) -> Result<()> {
        self.open.take().map_or(Ok(()), |open| self.run(|shift| shift.close(open)))
    }

    /// Ends the open round, and lets every delayed label arrive.
    pub fn flush(&mut self) -> Result<()> {
        self.close()?;
        let waiting = self.workers.iter().flat_map(|worker| &worker.waiting);
        let due: std::collections::BTreeSet<_> = waiting.map(|entry| entry.round + self.delay).collect();
        self.run(|shift| due.iter().for_each(|round| shift.close(*round)))
    }

    /// Runs `job` for every worker at once.
    fn run(&mut self, job: impl Fn(&mut Shift<'_>) + Sync) -> Result<()> {
        let shared = Shared {
            office: &self.office,
            routes: &self.routes,
            delay: self.delay,
            faults: self.faults.as_ref(),
        };
        let mut rest = &mut self.agents[..];
        let mut shifts = self.workers.iter_mut().enumerate().map(|(index, worker)| {
            let agents = rest.split_off_mut(..worker.sites.len()).unwrap_or_default();
            Shift { index, worker, agents, shared }
        });
        if let Some(pool) = &self.pool {
            let shifts: Vec<_> = shifts.map(Mutex::new).collect();
            pool.broadcast(|thread| {
                let _guard = BreakOnPanic(&shared.office.barrier);
                job(&mut shifts[thread.index()].lock().unwrap_or_else(PoisonError::into_inner));
            });
        } else if let Some(mut shift) = shifts.next() {
            job(&mut shift);
        }
        let failures = self.workers.iter_mut().filter_map(|worker| worker.failure.take());
        failures
            .min_by_key(|(round, site, _)| (*round, *site))
            .map_or(Ok(()), |(.., error)| Err(error.into()))
    }
}
