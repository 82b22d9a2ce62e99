//! The file that says where each site runs.

use std::collections::HashMap;
use std::path::Path;

use crate::address::Address;
use crate::{Result, files};

/// Reads `site,address` rows, in their order.
pub(super) fn read(path: &Path, usual_port: u16) -> Result<Vec<(String, Address)>> {
    let fault = |problem: &dyn std::fmt::Display| files::fault(path, problem);
    let mut file =
        csv::ReaderBuilder::new().trim(csv::Trim::All).from_path(path).map_err(|cause| fault(&cause))?;
    let header = file.headers().map_err(|cause| fault(&cause))?;
    let column = |name| header.iter().position(|cell| cell.eq_ignore_ascii_case(name));
    let (site, address) =
        column("site").zip(column("address")).ok_or_else(|| fault(&"it needs the header site,address"))?;
    let (mut hosts, mut lines) = (Vec::new(), HashMap::new());
    for record in file.records() {
        let record = record.map_err(|cause| fault(&cause))?;
        let (name, line) = (record[site].to_owned(), record.position().map_or(0, csv::Position::line));
        if let Some(earlier) = lines.insert(name.clone(), line) {
            return Err(fault(&format!("lines {earlier} and {line} both place {name:?}")));
        }
        let address = Address::parse(&record[address], Some(usual_port));
        hosts.push((name, address.map_err(|problem| fault(&format!("line {line}: {problem}")))?));
    }
    Ok(hosts)
}
