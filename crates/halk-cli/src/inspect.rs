//! `halk inspect`.

use std::path::PathBuf;

use halk::{Model, Result, rounded};
use serde_json::json;

use crate::print;

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  halk inspect visib.halk\n  halk inspect visib.halk --site JFK --json")]
pub(crate) struct Inspect {
    /// A model saved by fit --out
    model: PathBuf,
    /// List this site's atoms and their weights
    #[arg(long, value_name = "NAME")]
    site: Option<String>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Inspect {
    pub fn run(self) -> Result<()> {
        let model = Model::load(&self.model)?;
        match &self.site {
            Some(site) => self.show_atoms(&model, site),
            None if self.json => print::json(&as_json(&model)),
            None => print::text(&as_text(&model)),
        }
    }

    fn show_atoms(&self, model: &Model, site: &str) -> Result<()> {
        let (function, features) = (model.function(site)?, model.blueprint().schema.feature_names());
        let atoms = function.function.atoms();
        if self.json {
            return print::json(
                &json!({"site": site, "features": features, "classes": function.classes, "atoms": atoms}),
            );
        }
        let weights = function.classes.as_ref().map_or(vec!["weight".into()], |classes| {
            classes.iter().map(|class| format!("weight of {class}")).collect::<Vec<_>>()
        });
        let header: Vec<_> = features.iter().chain(&weights).map(String::as_str).collect();
        let rows = atoms
            .iter()
            .map(|atom| atom.point.iter().chain(&atom.weights).map(|value| rounded(*value)).collect());
        print::text(&print::table(&header, 0, rows))
    }
}

fn as_json(model: &Model) -> serde_json::Value {
    let blueprint = model.blueprint();
    let sites = blueprint.graph.sites().iter().zip(model.sites()).map(|(site, state)| {
        json!({"site": site.name, "learned": state.learned, "atoms": state.atoms, "flagged": state.flagged, "place": site.place})
    });
    json!({
        "target": blueprint.schema.target(),
        "features": blueprint.schema.feature_names(),
        "classes": model.classes(),
        "settings": blueprint.settings.pairs().into_iter().collect::<serde_json::Map<_, _>>(),
        "sites": sites.collect::<Vec<_>>(),
        "links": model.links().collect::<Vec<_>>(),
    })
}

fn as_text(model: &Model) -> String {
    let blueprint = model.blueprint();
    let mut text = format!("Target    {}\n", blueprint.schema.target());
    if let Some(classes) = model.classes() {
        text += &format!("Classes   {}\n", classes.join(", "));
    }
    text += &format!("Features  {}\n", blueprint.schema.feature_names().join(", "));
    text += &format!("Settings  {}\n\n", blueprint.settings.flags().join(" "));
    text = print::plain(&text);
    let sites = blueprint.graph.sites().iter().zip(model.sites()).map(|(site, state)| {
        let health = if state.flagged { "flagged" } else { "ok" };
        vec![site.name.clone(), state.learned.to_string(), state.atoms.to_string(), health.into()]
    });
    text += &print::table(&["site", "learned", "atoms", "health"], 1, sites);
    let links: Vec<_> = model
        .links()
        .map(|halk::LinkSummary { from, to, status }| {
            let numbers =
                [status.weight, Some(status.multiplier), Some(status.disagreement), status.tolerance];
            [from, to].into_iter().chain(numbers.map(print::number)).collect()
        })
        .collect();
    if !links.is_empty() {
        text += "\n";
        text += &print::table(
            &["from", "to", "weight", "multiplier", "disagreement", "tolerance"],
            2,
            links.into_iter(),
        );
    }
    text
}
