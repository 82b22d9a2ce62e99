//! `halk simulate`.

use std::io::BufWriter;
use std::path::PathBuf;

use halk::experiment::Field;
use halk::{Error, OutputFile, Result, counted};

use crate::print;

const EXAMPLES: &str = "\
Example:
  halk simulate field --out field
  halk compare field/samples.csv --target y --sites field/sites.csv";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Simulate {
    /// The folder for samples.csv and sites.csv
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    field: Field,
    /// Replace samples.csv and sites.csv even if they are not from a simulation
    #[arg(long)]
    force: bool,
}

impl Simulate {
    pub fn run(&self) -> Result<()> {
        self.field.check()?;
        let (sites_path, samples_path) = (self.out.join("sites.csv"), self.out.join("samples.csv"));
        if self.out.is_file() {
            return Err(Error::Input(format!("--out {} is a file; name a folder", self.out.display())));
        }
        for (path, start) in [(&sites_path, "site,x,y\ns"), (&samples_path, "time,site,x,y\n1,s")] {
            if !self.force && path.is_file() && !starts_with(path, start) {
                return Err(Error::Input(format!(
                    "{} holds other data; choose another --out, or give --force to replace it",
                    path.display()
                )));
            }
        }
        std::fs::create_dir_all(&self.out).map_err(Error::writing(&self.out))?;
        let (mut sites, mut samples) = (OutputFile::create(&sites_path)?, OutputFile::create(&samples_path)?);
        self.field
            .write(BufWriter::new(&mut sites), BufWriter::new(&mut samples))
            .map_err(Error::writing(&self.out))?;
        sites.commit()?;
        samples.commit()?;
        print::text(&format!(
            "Wrote {} at {}. Next:\n  halk compare {} --target y --sites {}\n",
            counted(self.field.rounds, "round"),
            counted(self.field.count as u64, "site"),
            samples_path.display(),
            sites_path.display(),
        ))
    }
}

fn starts_with(path: &std::path::Path, start: &str) -> bool {
    let mut head = vec![0; start.len()];
    let read = std::fs::File::open(path).and_then(|mut file| std::io::Read::read_exact(&mut file, &mut head));
    read.is_ok() && head == start.as_bytes()
}
