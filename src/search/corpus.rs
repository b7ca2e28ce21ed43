//! The messages that a request sees: through the index if that is whole, else by scanning.

use itertools::Itertools;
use rayon::prelude::*;

use super::postings::Postings;
use super::{Result, boolean};
use crate::chatdb::{ALL_ROWS, Store};
use crate::index::{Entry, Slot, SlotSet, Timeline};
use crate::message::{Filter, Flags, Message};
use crate::sync::IndexView;
use crate::text::query::{Atom, Query};
use crate::text::{Needle, fold};

/// Rows read in one transaction.
const READ_BACK: usize = 512;

pub struct Corpus<'a> {
    pub store: &'a Store,
    pub index: Option<IndexView>,
    pub reveals_codes: bool,
}

/// Some slots of a timeline.
pub struct Selection {
    pub timeline: Timeline,
    pub slots: SlotSet,
}

impl Corpus<'_> {
    fn whole_index(&self) -> Option<&IndexView> {
        self.index.as_ref().filter(|index| index.is_whole())
    }

    /// Every message.
    pub fn timeline(&self) -> Result<Timeline> {
        match self.whole_index() {
            Some(index) => Ok(index.timeline.clone()),
            None => Ok(self.scan("", |_| false)?.timeline),
        }
    }

    /// Every message that matches `query`.
    pub fn matching(&self, query: &Query) -> Result<Selection> {
        match self.whole_index() {
            Some(index) => Ok(Selection {
                slots: self.indexed_matches(&mut Postings::new(index), query)?,
                timeline: index.timeline.clone(),
            }),
            None => self.scan("", |text| query.matches(&fold(text))),
        }
    }

    pub(super) fn indexed_matches(
        &self,
        postings: &mut Postings<'_>,
        query: &Query,
    ) -> Result<SlotSet> {
        let (index, mut found) = (postings.index, boolean::matches(postings, query)?);
        let has_digit = |it: &&Atom| match it {
            Atom::Term(text) | Atom::Prefix(text) => text.contains(char::is_numeric),
        };
        if query.wanted().iter().any(has_digit) {
            let coded = self.coded(&index.timeline);
            for (slot, message) in self.read(&index.timeline, coded, &Filter::default())? {
                if query.matches(&fold(&message.searchable())) {
                    found.insert(slot);
                }
            }
        }
        Ok(found)
    }

    /// Every message that holds `needle`, and maybe others. Without `with_neighbours`, the
    /// timeline may lack messages that do not hold it.
    pub(super) fn holding(&self, needle: &Needle, with_neighbours: bool) -> Result<Selection> {
        let Some(index) = self.whole_index() else {
            let core = if with_neighbours { "" } else { needle.plain_core() };
            return self.scan(core, |text| needle.is_in(text));
        };
        let timeline = index.timeline.clone();
        let mut slots = index.snapshot.keywords.substring_candidates(needle.folded())?;
        slots.intersect(&SlotSet::below(timeline.entries().len() as Slot));
        if needle.folded().contains(char::is_numeric) {
            self.coded(&timeline).for_each(|slot| slots.insert(slot));
        }
        Ok(Selection { timeline, slots })
    }

    /// The index never holds a sign-in code, so for those who may see them these are read.
    fn coded(&self, timeline: &Timeline) -> impl Iterator<Item = Slot> {
        let entries = if self.reveals_codes { timeline.entries() } else { &[] };
        let coded = entries.iter().positions(|it| it.flags.contains(Flags::SIGN_IN_CODE));
        coded.map(|slot| slot as Slot)
    }

    /// The index-free path, and the oracle for the others. `core` narrows it as SQL's LIKE can.
    fn scan(&self, core: &str, is_wanted: impl Fn(&str) -> bool + Sync) -> Result<Selection> {
        let rows = self.store.scan(ALL_ROWS, |reader, part| {
            let rows = reader.messages_like(part, core)?.into_iter().map(|mut message| {
                let mut text = message.searchable();
                let entry = Entry::of(&message, &text);
                if self.reveals_codes && message.secret.is_some() {
                    message.reveal_codes();
                    text = message.searchable();
                }
                (entry, is_wanted(&text))
            });
            Ok(rows.collect())
        })?;
        let slots = rows.iter().positions(|row| row.1).map(|slot| slot as Slot).collect();
        let timeline = Timeline::new(rows.into_iter().map(|row| row.0).collect());
        Ok(Selection { timeline, slots })
    }

    /// Reads `slots` back, in order, less those that have changed or no longer pass `filter`.
    pub fn read(
        &self,
        timeline: &Timeline,
        slots: impl IntoIterator<Item = Slot>,
        filter: &Filter,
    ) -> Result<Vec<(Slot, Message)>> {
        let slots = Vec::from_iter(slots);
        // A second core is only worth it if it is awake already, as it is within the pool.
        let parts = if rayon::current_thread_index().is_some() { 2 } else { 1 };
        let read = slots.par_chunks(slots.len().div_ceil(parts).clamp(1, READ_BACK)).map(|slots| {
            self.store.read(|reader| {
                let mut messages = Vec::with_capacity(slots.len());
                for &slot in slots {
                    let indexed = timeline.entry(slot);
                    let message = reader.message(indexed.rowid)?.filter(|message| {
                        Entry::fingerprint(message, &message.searchable()) == indexed.fingerprint
                            && message.passes(filter)
                    });
                    messages.extend(message.map(|message| (slot, self.reveal(message))));
                }
                Ok(messages)
            })
        });
        Ok(itertools::concat(read.collect::<std::result::Result<Vec<_>, _>>()?))
    }

    pub fn reveal(&self, mut message: Message) -> Message {
        if self.reveals_codes {
            message.reveal_codes();
        }
        message
    }
}
