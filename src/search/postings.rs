//! Decodes each of a query's terms once, though matching and scoring both read it.

use rustc_hash::FxHashMap;

use super::Result;
use crate::index::Slot;
use crate::sync::IndexView;
use crate::text::query::Atom;

pub(super) struct Postings<'a> {
    pub index: &'a IndexView,
    decoded: FxHashMap<Atom, Vec<(Slot, u32)>>,
}

impl<'a> Postings<'a> {
    pub fn new(index: &'a IndexView) -> Self {
        Self { index, decoded: FxHashMap::default() }
    }

    /// Each message that has `atom`, and how often.
    pub fn of(&mut self, atom: &Atom) -> Result<&[(Slot, u32)]> {
        if !self.decoded.contains_key(atom) {
            self.decoded.insert(atom.clone(), self.decode(atom)?);
        }
        Ok(&self.decoded[atom])
    }

    fn decode(&self, atom: &Atom) -> Result<Vec<(Slot, u32)>> {
        let (end, mut counts) = (self.index.timeline.entries().len() as Slot, Vec::new());
        self.index.snapshot.keywords.each_posting(atom, |slot, count| {
            if slot < end {
                counts.push((slot, count));
            }
        })?;
        // A prefix stands for several terms, and one message may have more than one of them.
        if let Atom::Prefix(_) = atom {
            counts.sort_unstable_by_key(|&(slot, count)| (slot, std::cmp::Reverse(count)));
            counts.dedup_by_key(|&mut (slot, _)| slot);
        }
        Ok(counts)
    }
}
