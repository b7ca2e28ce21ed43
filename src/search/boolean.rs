//! Evaluates a keyword query on the index.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Result;
use super::postings::Postings;
use crate::index::{Keywords, Slot, SlotSet};
use crate::text::query::{Atom, Query};

pub(super) fn matches(postings: &mut Postings<'_>, query: &Query) -> Result<SlotSet> {
    within(postings, query, SlotSet::below(postings.index.timeline.entries().len() as Slot))
}

fn within(postings: &mut Postings<'_>, query: &Query, mut slots: SlotSet) -> Result<SlotSet> {
    match query {
        Query::All(parts) => {
            for part in parts {
                slots = within(postings, part, slots)?;
            }
        }
        Query::Any(parts) => {
            let candidates = std::mem::take(&mut slots);
            for part in parts {
                slots.unite(&within(postings, part, candidates.clone())?);
            }
        }
        Query::Not(part) => slots.subtract(&within(postings, part, slots.clone())?),
        Query::Phrase { .. } | Query::Near { .. } => {
            let wanted = query.wanted();
            let atoms = wanted.iter().copied().unique().collect_vec();
            for atom in &atoms {
                slots.intersect(&postings.of(atom)?.iter().map(|&(slot, _)| slot).collect());
            }
            if wanted.len() > 1 {
                return in_position(&postings.index.snapshot.keywords, query, &atoms, &slots);
            }
        }
    }
    Ok(slots)
}

/// Positions are read only for `candidates`, which have every atom.
fn in_position(
    keywords: &Keywords,
    query: &Query,
    atoms: &[&Atom],
    candidates: &SlotSet,
) -> Result<SlotSet> {
    let mut positions = FxHashMap::<(&Atom, Slot), Vec<u32>>::default();
    for &atom in atoms {
        keywords.each_position(atom, candidates, |slot, found| {
            // A prefix brings the positions of several terms.
            let all = positions.entry((atom, slot)).or_default();
            all.extend(found);
            all.sort_unstable();
        })?;
    }
    let holds = |&slot: &Slot| {
        query.holds(&|atom| positions.get(&(atom, slot)).cloned().unwrap_or_default())
    };
    Ok(candidates.iter().filter(holds).collect())
}
