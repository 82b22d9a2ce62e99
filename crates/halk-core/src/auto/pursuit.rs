//! Picks atoms from among a sample's inputs.

use super::basis::Basis;
use super::choose::{Brief, points};
use super::rebuild::Plan;
use super::rows::Row;
use super::settings::Settings;
use crate::dictionary::{Candidate, Dictionary};

/// The share of an atom's squared norm that must lie outside the span of the others.
const NOVEL: f64 = 1e-4;

pub(super) fn choose_atoms(
    settings: &Settings,
    basis: &mut Basis,
    rows: &[Row<'_>],
    _: &Brief<'_>,
    plan: &mut Plan,
) {
    let points = points(basis, rows);
    let (mut dictionary, mut candidate, mut u) =
        (Dictionary::new(settings.width), Candidate::default(), Vec::new());
    for (index, row) in rows.iter().enumerate() {
        if dictionary.len() >= plan.atoms.min(settings.most_atoms) {
            break;
        }
        points.read(index, &mut u);
        dictionary.examine(&basis.kernel, &u, &mut candidate);
        if candidate.is_novel(NOVEL) {
            dictionary.admit(&u, &candidate);
            basis.places.push().copy_from_slice(row.x);
        }
    }
    basis.atoms = dictionary.atoms().clone();
}
