//! The files that describe a network: where its sites are, and which are linked.

use foldhash::HashMap;

use crate::cell::Value;
use crate::error::{Place, Result};
use crate::limits;
use crate::names::{find_any, no_such_column, quoted, site_name};
use crate::options::TableOptions;
use crate::read::{Expected, Sheet, SheetRow, Source, for_each_row};

const SITE: &[&str] = &["site", "station", "name", "id"];
const LATITUDE: &[&str] = &["lat", "latitude"];
const LONGITUDE: &[&str] = &["lon", "longitude", "long", "lng"];
const FROM: &[&str] = &["from", "source"];
const TO: &[&str] = &["to", "target"];

/// What a pair of coordinates means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Geometry {
    /// Latitude and longitude, in degrees.
    Sphere,
    /// x and y, in any one unit.
    Plane,
}

impl Geometry {
    /// The coordinate columns among `columns`.
    pub(crate) fn find(columns: &[String]) -> Option<(Self, [usize; 2])> {
        let pair = |first, second| Some([find_any(columns, first)?, find_any(columns, second)?]);
        let sphere = pair(LATITUDE, LONGITUDE).map(|pair| (Self::Sphere, pair));
        sphere.or_else(|| pair(&["x"], &["y"]).map(|pair| (Self::Plane, pair)))
    }

    /// Whether a number can be the first (0) or second (1) coordinate.
    pub(crate) fn allows(self, axis: usize, number: f64) -> bool {
        number.abs() <= if self == Self::Sphere { [90.0, 360.0][axis] } else { 1e150 }
    }
}

/// Where sites are.
#[derive(Clone, Debug, PartialEq)]
pub struct Coordinates {
    /// What the positions mean.
    pub geometry: Geometry,
    /// Each site once, sorted by name.
    pub sites: Vec<SitePosition>,
}

/// Where one site is.
#[derive(Clone, Debug, PartialEq)]
pub struct SitePosition {
    /// The site's name.
    pub site: String,
    /// Latitude and longitude, or x and y.
    pub position: [f64; 2],
    /// Where this was read.
    pub place: Place,
}

/// One row of an edges file.
#[derive(Clone, Debug, PartialEq)]
pub struct Edge {
    /// The site at one end.
    pub from: String,
    /// The site at the other end, which is a different one.
    pub to: String,
    /// The tolerance, finite and not negative, if the row has one.
    pub tolerance: Option<f64>,
    /// Where this was read.
    pub place: Place,
}

/// Reads `site,lat,lon` or `site,x,y`. Other columns are ignored, and a site may repeat at the same position.
///
/// Of `options`, this uses `encoding`, `decimal`, and `site` as another name for the site column.
pub fn read_sites(source: &Source, options: &TableOptions) -> Result<Coordinates> {
    let site_names: Vec<_> =
        [SITE[0]].into_iter().chain(options.site.as_deref()).chain(SITE.iter().copied()).collect();
    let mut sheet = open(source, options, site_names.clone(), &[LATITUDE, LONGITUDE, &["x", "y"]].concat())?;
    let site = column(&*sheet, &site_names, "a sites file has site,lat,lon or site,x,y")?;
    let Some((geometry, axes)) = Geometry::find(sheet.columns()) else {
        let absent = if find_any(sheet.columns(), LATITUDE).is_some() { "lon" } else { "lat" };
        let message = no_such_column(absent, "a sites file has site,lat,lon or site,x,y", sheet.columns());
        return Err(sheet.whole().error(message));
    };
    let mut sites: HashMap<String, SitePosition> = HashMap::default();
    for_each_row(&mut *sheet, |row| {
        let coordinate = |axis: usize| {
            let expected = match geometry {
                Geometry::Sphere => ["a latitude in degrees, from -90 to 90", "a longitude in degrees"][axis],
                Geometry::Plane => "a coordinate",
            };
            let found = number(row, axes[axis], options, expected, |number| geometry.allows(axis, number))?;
            found.ok_or_else(|| {
                row.place_of(axes[axis]).error(format!("the value is missing, and must be {expected}"))
            })
        };
        let (site, position) = (name(row, site)?, [coordinate(0)?, coordinate(1)?]);
        let first = sites.entry(site.clone()).or_insert(SitePosition { site, position, place: row.place() });
        if first.position != position {
            return Err(row.place().error(format!(
                "{} has another position at {}",
                quoted(&first.site),
                first.place
            )));
        }
        if sites.len() > limits::SITES {
            return Err(row.place().error(format!("there are more than {} sites", limits::SITES)));
        }
        Ok(())
    })?;
    if sites.is_empty() {
        return Err(sheet.whole().error("it lists no sites"));
    }
    let mut sites: Vec<_> = sites.into_values().collect();
    sites.sort_unstable_by(|a, b| a.site.cmp(&b.site));
    Ok(Coordinates { geometry, sites })
}

/// Reads `from,to` and an optional `tolerance`, in the file's order. Other columns are ignored.
///
/// Of `options`, this uses `encoding` and `decimal`.
pub fn read_edges(source: &Source, options: &TableOptions) -> Result<Vec<Edge>> {
    let mut sheet = open(source, options, [FROM, TO].concat(), &["tolerance"])?;
    let purpose = "an edges file has from,to and perhaps tolerance";
    let (from, to) = (column(&*sheet, FROM, purpose)?, column(&*sheet, TO, purpose)?);
    let mut edges = Vec::new();
    for_each_row(&mut *sheet, |row| {
        let (from, to) = (name(row, from)?, name(row, to)?);
        if from == to {
            return Err(row.place().error(format!("{} is linked to itself", quoted(&from))));
        }
        let tolerance = match tolerance_column(row.sheet)? {
            Some(column) => {
                let allowed = |number: f64| number.is_finite() && number >= 0.0;
                number(row, column, options, "a tolerance of 0 or more", allowed)?
            }
            None => None,
        };
        edges.push(Edge { from, to, tolerance, place: row.place() });
        Ok(())
    })?;
    Ok(edges)
}

fn open<'a>(
    source: &'a Source,
    options: &TableOptions,
    site_columns: Vec<&str>,
    others: &[&str],
) -> Result<Box<dyn Sheet + 'a>> {
    source.open(
        options,
        &Expected { columns: [&site_columns, others].concat(), site_columns, typed_by_hand: true },
    )
}

/// A misspelt tolerance column is refused, since ignoring it would drop the constraints without a word.
fn tolerance_column(sheet: &dyn Sheet) -> Result<Option<usize>> {
    let columns = sheet.columns();
    let found = columns.iter().position(|name| name.eq_ignore_ascii_case("tolerance"));
    if found.is_none()
        && columns.len() > 2
        && crate::nearest_name("tolerance", columns.iter().map(String::as_str)).is_some()
    {
        return Err(sheet.whole().error(no_such_column("tolerance", "in an edges file", columns)));
    }
    Ok(found)
}

fn column(sheet: &dyn Sheet, spellings: &[&str], purpose: &str) -> Result<usize> {
    find_any(sheet.columns(), spellings)
        .ok_or_else(|| sheet.whole().error(no_such_column(spellings[0], purpose, sheet.columns())))
}

fn name(row: SheetRow<'_>, column: usize) -> Result<String> {
    match site_name(&row.cell(column).to_text()) {
        name if name.is_empty() => Err(row.place_of(column).error("the site's name is missing")),
        name => Ok(name.into_owned()),
    }
}

fn number(
    row: SheetRow<'_>,
    column: usize,
    options: &TableOptions,
    expected: &str,
    allowed: impl Fn(f64) -> bool,
) -> Result<Option<f64>> {
    let cell = row.cell(column);
    let fault = |message| row.place_of(column).error(message);
    match Value::read(cell, options.decimal.or(row.sheet.decimal(column))).map_err(fault)? {
        Value::MISSING => Ok(None),
        value if allowed(value.number()) => Ok(Some(value.number())),
        _ => Err(fault(format!("{} is not {expected}", quoted(&cell.to_text())))),
    }
}
