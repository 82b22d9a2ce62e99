//! `halk example`: puts the example data within reach of people who have no checkout.

use std::io::Read;
use std::path::PathBuf;

use halk::{Error, OutputFile, Result};

/// Copies of `examples/airports`, made with `gzip -9n`. A test holds them equal.
const FILES: [(&str, &[u8]); 3] = [
    ("weather.csv", include_bytes!("../example/weather.csv.gz")),
    ("sites.csv", include_bytes!("../example/sites.csv.gz")),
    ("README.md", include_bytes!("../example/README.md.gz")),
];

#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  halk example airports")]
pub(crate) struct Example {
    /// The folder to write into
    #[arg(default_value = "airports")]
    folder: PathBuf,
}

impl Example {
    pub fn run(self) -> Result<()> {
        let mut files = Vec::new();
        for (name, packed) in FILES {
            let (path, mut content) = (self.folder.join(name), Vec::new());
            flate2::read::GzDecoder::new(packed).read_to_end(&mut content).map_err(Error::writing(&path))?;
            if std::fs::read(&path).is_ok_and(|found| found != content) {
                return Err(Error::Input(format!(
                    "{} exists and is something else; name a new folder",
                    path.display()
                )));
            }
            files.push((path, content));
        }
        std::fs::create_dir_all(&self.folder).map_err(Error::writing(&self.folder))?;
        files.iter().try_for_each(|(path, content)| OutputFile::create(path)?.commit_with(content))?;
        let (weather, sites) = (files[0].0.display(), files[1].0.display());
        crate::print::text(&format!(
            "Try:\n  halk fit {weather} --target visib --sites {sites} --report visib.html\n"
        ))
    }
}
