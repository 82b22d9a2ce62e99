//! The sites that a table names.

use std::path::Path;

use foldhash::{HashMap, HashSet};

use super::Remarks;
use crate::error::Place;
use crate::limits;
use crate::names::{site_name, twins};
use crate::read::Source;
use crate::schema::SINGLE_SITE;

const NO_SITE: u32 = u32::MAX;

#[derive(Debug)]
struct Site {
    name: String,
    rows: u64,
    /// The first and last round key under each reading of the dates.
    spans: [(i64, i64); 2],
}

#[derive(Debug)]
pub(super) struct Sites {
    /// Each text that was met, and its site. The first is the empty text, which has none.
    spellings: Vec<(String, u32)>,
    spelling_ids: HashMap<String, u32>,
    /// What came after each spelling last time. Sites come round in one order, so this saves most lookups.
    successors: Vec<u32>,
    last: u32,
    sites: Vec<Site>,
    site_ids: HashMap<String, u32>,
    /// The site that each file stands for when it has no site column.
    file_sites: Vec<String>,
    pub first_absent: Option<Place>,
}

/// The sites that have rows, in name order.
pub(super) struct SortedSites {
    pub names: Vec<String>,
    pub rows: Vec<u64>,
    /// The number that each had during the pass.
    pub ids: Vec<u32>,
    pub spellings: Vec<(String, u32)>,
}

impl Sites {
    pub fn new(sources: &[Source]) -> Self {
        Self {
            spellings: vec![(String::new(), NO_SITE)],
            spelling_ids: [(String::new(), 0)].into_iter().collect(),
            successors: vec![0],
            last: 0,
            sites: Vec::new(),
            site_ids: HashMap::default(),
            file_sites: file_sites(sources),
            first_absent: None,
        }
    }

    pub fn files(&self) -> usize {
        self.file_sites.len()
    }

    pub fn file_site(&self, source: usize) -> String {
        self.file_sites[source].clone()
    }

    #[inline]
    pub fn spelling(&mut self, text: &str) -> Result<u32, String> {
        let mut spelling = self.successors[self.last as usize];
        if self.spellings[spelling as usize].0 != text {
            spelling = self.spelling_ids.get(text).copied().map_or_else(|| self.add(text), Ok)?;
            self.successors[self.last as usize] = spelling;
        }
        self.last = spelling;
        Ok(spelling)
    }

    fn add(&mut self, text: &str) -> Result<u32, String> {
        if text.len() > limits::NAME_BYTES {
            return Err(format!("a site's name is longer than the limit of {} bytes", limits::NAME_BYTES));
        }
        if self.spellings.len() > limits::SITES {
            return Err(format!("there are more than {} sites; check --site", limits::SITES));
        }
        let site = *self.site_ids.entry(site_name(text).into_owned()).or_insert_with_key(|name| {
            self.sites.push(Site { name: name.clone(), rows: 0, spans: [(i64::MAX, i64::MIN); 2] });
            self.sites.len() as u32 - 1
        });
        let spelling = self.spellings.len() as u32;
        self.spellings.push((text.to_owned(), site));
        self.successors.push(spelling);
        self.spelling_ids.insert(text.to_owned(), spelling);
        Ok(spelling)
    }

    #[inline]
    pub fn site_of(&self, spelling: u32) -> Option<u32> {
        Some(self.spellings[spelling as usize].1).filter(|&site| site != NO_SITE)
    }

    #[inline]
    pub fn rows(&self, site: u32) -> u64 {
        self.sites[site as usize].rows
    }

    #[inline]
    pub fn count(&mut self, site: u32, keys: [i64; 2]) {
        let site = &mut self.sites[site as usize];
        site.rows += 1;
        for (span, key) in site.spans.iter_mut().zip(keys) {
            *span = (span.0.min(key), span.1.max(key));
        }
    }

    /// Whether each site's times end before another's begin, as those of one site's monthly files do.
    pub fn follow_each_other(&self, reading: usize) -> bool {
        let with_rows = self.sites.iter().filter(|site| site.rows > 0);
        let mut spans: Vec<_> = with_rows.map(|site| site.spans[reading]).collect();
        spans.sort_unstable();
        spans.windows(2).all(|pair| pair[0].1 < pair[1].0)
    }

    /// Makes all the sites one.
    pub fn merge(&mut self) {
        let rows = self.sites.iter().map(|site| site.rows).sum();
        self.sites = vec![Site { name: SINGLE_SITE.into(), rows, spans: [(0, 0); 2] }];
        self.spellings[1..].fill((SINGLE_SITE.into(), 0));
    }

    pub fn sorted(self, remarks: &mut Remarks) -> SortedSites {
        let Self { mut spellings, sites, .. } = self;
        let site = |id: u32| &sites[id as usize];
        let mut ids: Vec<_> = (0..sites.len() as u32).filter(|&id| site(id).rows > 0).collect();
        ids.sort_unstable_by_key(|&id| &site(id).name);
        let mut positions = vec![NO_SITE; sites.len()];
        (0..).zip(&ids).for_each(|(position, &id)| positions[id as usize] = position);
        spellings[1..].iter_mut().for_each(|(_, id)| *id = positions[*id as usize]);

        let names: Vec<_> = ids.iter().map(|&id| site(id).name.clone()).collect();
        remarks.warnings.extend(twins(&names, "sites"));
        SortedSites { names, rows: ids.iter().map(|&id| site(id).rows).collect(), ids, spellings }
    }
}

/// Each file's name without its extensions, or its folder's name where all files are called the same.
fn file_sites(sources: &[Source]) -> Vec<String> {
    let paths: Vec<_> = sources.iter().map(Source::name).collect();
    let part = |part: Option<&std::ffi::OsStr>| {
        part.map_or(String::new(), |part| part.to_string_lossy().into_owned())
    };
    let stem = |path: &String| {
        let path = Path::new(path);
        let packed = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz"));
        part(if packed {
            path.file_stem().and_then(|stem| Path::new(stem).file_stem())
        } else {
            path.file_stem()
        })
    };
    let stems: Vec<_> = paths.iter().map(stem).collect();
    let folders: Vec<_> =
        paths.iter().map(|path| part(Path::new(path).parent().and_then(Path::file_name))).collect();
    let distinct = |names: &[String]| names.iter().collect::<HashSet<_>>().len();
    if distinct(&stems) == 1 && distinct(&folders) > 1 && !folders.contains(&String::new()) {
        folders
    } else {
        stems
    }
}
