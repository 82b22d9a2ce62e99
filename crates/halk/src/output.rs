//! Writing results: the columns of a predictions file, and files that are replaced whole or not at all.

use std::io::Write;
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;
use halk_core::Method;
use halk_table::{Cell, Echo, PredictionWriter, Table};
use same_file::Handle;

use crate::{Answer, Blueprint, Error, Network, Observer, Played, Result};

/// The columns that follow `prediction`, in files and in frames.
#[derive(Clone, Debug)]
pub struct Columns {
    classes: Option<Vec<String>>,
    names: Vec<String>,
}

impl Columns {
    /// `lower,upper` where the method gives intervals. For two classes, the `probability` of the one that sorts
    /// last; for more, that of the predicted class and then `probability_NAME` for each.
    pub fn new(blueprint: &Blueprint, classes: Option<&[String]>) -> Self {
        let names = match classes {
            None if blueprint.settings.learner.method() == Method::Auto => {
                vec!["lower".into(), "upper".into()]
            }
            None => Vec::new(),
            Some(classes) => {
                let each =
                    classes.iter().filter(|_| classes.len() > 2).map(|class| format!("probability_{class}"));
                std::iter::once("probability".into()).chain(each).collect()
            }
        };
        Self { classes: classes.map(<[String]>::to_vec), names }
    }

    /// The columns' names.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// Returns the prediction, and replaces the contents of `extras` with a number for each column.
    pub fn cells(&self, answer: &Answer<'_>, extras: &mut Vec<f64>) -> Cell<'_> {
        extras.clear();
        let prediction = match (&self.classes, answer.class()) {
            (None, _) => {
                extras.extend(answer.interval.into_iter().flat_map(<[f64; 2]>::from));
                Cell::Number(answer.values[0])
            }
            (Some(classes), Some(class)) => {
                extras.push(answer.values[if classes.len() == 2 { 1 } else { class }]);
                extras.extend(answer.values);
                Cell::Text(&classes[class])
            }
            (Some(_), None) => Cell::Missing,
        };
        extras.resize(self.names.len(), f64::NAN);
        prediction
    }
}

/// Writes answers as CSV, one row for each row of a table and in its order.
pub struct PredictionsCsv<'a, W> {
    writer: PredictionWriter<'a, W>,
    columns: Columns,
    extras: Vec<f64>,
}

impl<'a, W: Write> PredictionsCsv<'a, W> {
    /// A writer whose rows start with the cells of `echo`.
    pub fn new(table: &'a Table, out: W, echo: Echo, columns: Columns) -> Self {
        Self { writer: PredictionWriter::new(table, out, echo, columns.names()), columns, extras: Vec::new() }
    }

    /// Gives the answer for the row at a position in the input.
    pub fn write(&mut self, position: u64, answer: &Answer<'_>) -> Result<()> {
        let prediction = self.columns.cells(answer, &mut self.extras);
        Ok(self.writer.write(position, prediction, &self.extras)?)
    }

    /// Writes the remaining rows, and gives the output back.
    pub fn finish(self) -> Result<W> {
        Ok(self.writer.finish()?)
    }
}

impl<W: Write> Observer for PredictionsCsv<'_, W> {
    fn see(&mut self, _: &Network, played: &Played<'_>) -> Result<()> {
        let mut rows = played.positions.iter().enumerate();
        rows.try_for_each(|(row, position)| self.write(*position, &played.answers.get(row)))
    }
}

/// A file that takes its place only on [`commit`](Self::commit). Until then, whatever was there is unharmed.
#[derive(Debug)]
pub struct OutputFile {
    path: PathBuf,
    target: Target,
}

#[derive(Debug)]
enum Target {
    File(AtomicWriteFile),
    /// A pipe or a device such as `/dev/null`, which must be written to and never replaced.
    Stream(std::fs::File),
}

impl OutputFile {
    /// Starts the file, so that a path that cannot be written fails before any work is done.
    pub fn create(path: &Path) -> Result<Self> {
        let target = match path.metadata() {
            Ok(found) if !found.is_file() => {
                std::fs::OpenOptions::new().write(true).open(path).map(Target::Stream)
            }
            // Through a symbolic link, it is the file that is replaced and not the link.
            Ok(_) => path.canonicalize().and_then(AtomicWriteFile::open).map(Target::File),
            Err(_) => AtomicWriteFile::open(path).map(Target::File),
        };
        Ok(Self { path: path.to_owned(), target: target.map_err(Error::writing(path))? })
    }

    /// Writes `content`, and puts the file in its place.
    pub fn commit_with(mut self, content: &[u8]) -> Result<()> {
        self.write_all(content).map_err(Error::writing(&self.path))?;
        self.commit()
    }

    /// Puts the file in its place.
    pub fn commit(self) -> Result<()> {
        match self.target {
            Target::File(file) => file.commit().map_err(Error::writing(&self.path)),
            Target::Stream(_) => Ok(()),
        }
    }
}

impl Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        match &mut self.target {
            Target::File(file) => file.write(bytes),
            Target::Stream(stream) => stream.write(bytes),
        }
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

/// Refuses an output that is one of the inputs, or another output, under any name. Outputs come with their flags.
pub fn refuse_overwriting(inputs: &[&Path], outputs: &[(&str, &Path)]) -> Result<()> {
    let resolved = |path: &Path| {
        let path = std::path::absolute(path).ok()?;
        Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
    };
    let same = |a: &Path, b: &Path| match a.metadata() {
        Ok(found) => found.is_file() && b.is_file() && same_file::is_same_file(a, b).unwrap_or(false),
        Err(_) => resolved(a).is_some_and(|a| Some(a) == resolved(b)),
    };
    let feeds_stdin = |path: &Path| {
        path.is_file()
            && Handle::from_path(path).is_ok_and(|file| Handle::stdin().is_ok_and(|stdin| stdin == file))
    };
    for (index, (flag, path)) in outputs.iter().enumerate() {
        if path.as_os_str() == "-" {
            return Err(Error::Input(format!("{flag} needs a file's name; /dev/stdout is standard output")));
        }
        if inputs
            .iter()
            .any(|input| if input.as_os_str() == "-" { feeds_stdin(path) } else { same(path, input) })
        {
            return Err(Error::Input(format!(
                "{flag} {} would overwrite an input; choose another name",
                path.display()
            )));
        }
        if let Some((other, _)) = outputs[..index].iter().find(|(_, earlier)| same(path, earlier)) {
            return Err(Error::Input(format!(
                "{other} and {flag} are both {}; choose two names",
                path.display()
            )));
        }
    }
    Ok(())
}
