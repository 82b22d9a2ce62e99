//! A progress bar on standard error, shown only on a terminal and only once the work proves long.

use std::time::Duration;

use halk::{Network, Observer, Played};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

pub(crate) struct Progress(ProgressBar);

impl Progress {
    pub fn new(rows: u64) -> Self {
        let style = ProgressStyle::with_template("{wide_bar} {human_pos}/{human_len} rows, {eta} left");
        let bar = ProgressBar::with_draw_target(Some(rows), ProgressDrawTarget::hidden());
        Self(
            bar.with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
                .with_finish(ProgressFinish::AndClear),
        )
    }
}

impl Observer for Progress {
    fn see(&mut self, _: &Network, played: &Played<'_>) -> halk::Result<()> {
        if self.0.is_hidden() && self.0.elapsed() > Duration::from_millis(500) {
            self.0.set_draw_target(ProgressDrawTarget::stderr());
        }
        self.0.inc(played.positions.len() as u64);
        Ok(())
    }
}
