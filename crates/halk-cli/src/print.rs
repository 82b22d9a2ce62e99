//! Printing results for people and for programs.

use std::io::{ErrorKind, Write};
use std::path::Path;

use halk::{Error, Result, Score, rounded};

/// The most rows of a table that are printed. `--json` has them all.
pub(crate) const MOST_ROWS: usize = 30;

pub(crate) fn text(text: &str) -> Result<()> {
    let mut out = std::io::stdout().lock();
    out.write_all(text.as_bytes())
        .and_then(|()| out.flush())
        .map_err(Error::writing(Path::new("standard output")))
}

pub(crate) fn json(value: &impl serde::Serialize) -> Result<()> {
    text(&(serde_json::to_string(value).map_err(|error| Error::Failed(error.to_string()))? + "\n"))
}

pub(crate) fn warnings(warnings: &[String]) {
    warnings.iter().for_each(|warning| eprintln!("warning: {}", plain(warning)));
}

/// Whether the reader of our output, such as `head`, has had enough.
pub(crate) fn is_closed_pipe(error: &Error) -> bool {
    matches!(error, Error::Write { source: cause, .. } | Error::Table(halk::table::Error::Io { cause, .. })
        if cause.kind() == ErrorKind::BrokenPipe)
}

/// Text from the data, with control characters spelled out so that they cannot steer the terminal.
pub(crate) fn plain(text: &str) -> String {
    let spell =
        |c: char| if c.is_control() && c != '\n' { c.escape_default().to_string() } else { c.to_string() };
    text.chars().map(spell).collect()
}

pub(crate) fn number(value: Option<f64>) -> String {
    value.map_or("-".into(), rounded)
}

/// A score's measures in a phrase.
pub(crate) fn score(score: &Score) -> String {
    let Score { rmse, mae, log_loss, accuracy, auc, .. } = *score;
    let measures =
        [("RMSE", rmse), ("MAE", mae), ("log loss", log_loss), ("accuracy", accuracy), ("AUC", auc)];
    let known: Vec<_> =
        measures.iter().filter_map(|(name, value)| Some(format!("{name} {}", rounded((*value)?)))).collect();
    if known.is_empty() { "no labelled rows to score".into() } else { known.join(", ") }
}

/// Aligned columns: the first `names` of them to the left, and the rest to the right.
pub(crate) fn table(
    header: &[&str],
    names: usize,
    rows: impl ExactSizeIterator<Item = Vec<String>>,
) -> String {
    let more = rows.len().saturating_sub(MOST_ROWS);
    let header = header.iter().map(|name| plain(name)).collect();
    let rows =
        rows.take(MOST_ROWS).map(|row| row.iter().map(|cell| plain(cell).replace('\n', " ")).collect());
    let lines: Vec<Vec<String>> = std::iter::once(header).chain(rows).collect();
    let mut text = String::new();
    for line in &lines {
        for (column, cell) in line.iter().enumerate() {
            let width = lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0);
            text += &if column < names { format!("  {cell:<width$}") } else { format!("  {cell:>width$}") };
        }
        text.truncate(text.trim_end_matches(' ').len());
        text.push('\n');
    }
    if more > 0 {
        text += &format!("  and {more} more; --json lists all\n");
    }
    text
}
