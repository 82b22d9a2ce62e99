//! `halk predict`.

use std::path::PathBuf;

use halk::table::{Decimal, Echo, TableOptions};
use halk::{Columns, Model, PredictionsCsv, Result, Source};

#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  halk predict visib.halk forecast.csv > predicted.csv")]
pub(crate) struct Predict {
    /// A model saved by fit --out
    model: PathBuf,
    /// Tables with the model's site and feature columns; - for standard input
    #[arg(required = true, value_name = "DATA")]
    data: Vec<PathBuf>,
    /// More values that mean "not measured"
    #[arg(long, value_name = "VALUE", value_delimiter = ',', allow_hyphen_values = true)]
    missing: Vec<String>,
    /// The text encoding, if it is not that of the model's data
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// The decimal mark, where the numbers do not settle it
    #[arg(long, value_name = "MARK")]
    decimal: Option<Decimal>,
    /// How times are written, if not as in the model's data
    #[arg(long, value_name = "FORMAT")]
    time_format: Option<String>,
}

impl Predict {
    pub fn run(self) -> Result<()> {
        let Self { model, data, missing, encoding, decimal, time_format } = self;
        let model = Model::load(model)?;
        let options = TableOptions { missing, encoding, decimal, time_format, ..TableOptions::default() };
        let table = model.open(&data.iter().map(Source::path).collect::<Vec<_>>(), &options)?;
        let columns = Columns::new(model.blueprint(), model.classes());
        let mut out = PredictionsCsv::new(&table, std::io::stdout().lock(), Echo::Site, columns);
        crate::print::warnings(&model.predict(&table, |position, answer| out.write(position, &answer))?);
        out.finish().map(drop)
    }
}
