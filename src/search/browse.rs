//! Walks and sums up a timeline in the order of history.

use std::hash::Hash;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::top::Top;
use crate::index::{Entry, Slot, SlotSet, Timeline};
use crate::message::{Filter, Flags, HandleId, RowId, Time};

/// Large enough that a small store is not handed to other threads at all.
pub(super) const SLOTS_PER_TASK: usize = 1 << 17;

/// A place in history. Paging by it stays complete however many messages arrive meanwhile.
pub type Position = (Time, RowId);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Direction {
    Older,
    Newer,
}

impl Direction {
    pub fn reversed(self) -> Self {
        match self {
            Self::Older => Self::Newer,
            Self::Newer => Self::Older,
        }
    }
}

/// The next `limit` slots that pass `filter`, going from `from`, which is left out, or from
/// the far end. With `among`, only those slots are looked at.
pub fn page(
    timeline: &Timeline,
    among: Option<&SlotSet>,
    filter: &Filter,
    (direction, from): (Direction, Option<Position>),
    limit: usize,
) -> Vec<Slot> {
    // Flipping the bits reverses the order, so that the nearest is always the greatest.
    let flip = if direction == Direction::Newer { !0 } else { 0 };
    let key = |(time, rowid): Position| (time.0 ^ flip, rowid ^ flip);
    let bound = from.map(key);
    let offer = |mut top: Top<_>, (slot, entry): (usize, &Entry)| {
        let item = (key(entry.position()), slot as Slot);
        if top.would_keep(item) && bound.is_none_or(|bound| item.0 < bound) && entry.passes(filter)
        {
            top.push(item);
        }
        top
    };
    let entries = timeline.entries();
    let top = match among {
        Some(slots) => {
            let slots = slots.iter().map(|slot| (slot as usize, &entries[slot as usize]));
            slots.fold(Top::new(limit), offer)
        }
        None => Top::of(limit, entries.par_iter().enumerate().with_min_len(SLOTS_PER_TASK), offer),
    };
    top.into_sorted().into_iter().map(|(_, slot)| slot).collect()
}

/// A sum of some messages.
#[derive(Clone, Copy, Debug, Default)]
pub struct Activity {
    pub messages: u64,
    pub sent: u64,
    pub unread: u64,
    pub last: Option<Position>,
}

impl Activity {
    #[inline]
    pub fn add(&mut self, other: Self) {
        self.messages += other.messages;
        self.sent += other.sent;
        self.unread += other.unread;
        self.last = self.last.max(other.last);
    }
}

/// Sums up the messages that pass `filter` and have a `key`. Each task has its own copy of that.
pub fn activity_by<K: Eq + Hash + Send>(
    timeline: &Timeline,
    filter: &Filter,
    key: impl FnMut(Slot, &Entry) -> Option<K> + Clone + Sync,
) -> FxHashMap<K, Activity> {
    let tasks = timeline.entries().par_chunks(SLOTS_PER_TASK).enumerate();
    let parts = tasks.map(|(task, entries)| {
        let (mut key, mut sums) = (key.clone(), FxHashMap::<K, Activity>::default());
        let entries = ((task * SLOTS_PER_TASK) as Slot..).zip(entries);
        for (slot, entry) in entries.filter(|(_, entry)| entry.passes(filter)) {
            let Some(key) = key(slot, entry) else { continue };
            sums.entry(key).or_default().add(Activity {
                messages: 1,
                sent: (entry.sender == HandleId::ME).into(),
                unread: entry.flags.contains(Flags::UNREAD).into(),
                last: Some(entry.position()),
            });
        }
        sums
    });
    parts.reduce(FxHashMap::default, |mut all, part| {
        part.into_iter().for_each(|(key, it)| all.entry(key).or_default().add(it));
        all
    })
}
