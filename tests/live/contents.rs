//! All that an index holds, in a form that does not depend on how it came to hold it.

use std::collections::BTreeMap;

use chatdex::embed::ModelChoice;
use chatdex::index::{Entry, Folder, Quantized, Slot, Snapshot};
use chatdex::message::{Flags, RowId};
use chatdex::sync::{Indexer, Pace, Sources, State};
use chatdex::text::query::Atom;

use crate::support::Mac;

#[derive(Debug, PartialEq)]
pub struct Row {
    entry: Entry,
    neighbours: [Option<RowId>; 2],
    terms: Vec<(String, u32)>,
}

#[derive(Default, PartialEq)]
pub struct Contents {
    pub rows: BTreeMap<RowId, Vec<Row>>,
    /// Deleted terms count too.
    pub dictionary: Vec<String>,
}

/// `None` if the index cannot be opened as it is now.
pub fn snapshot(folder: &Folder) -> Option<(Snapshot, usize)> {
    let live = State::load(folder)?.live;
    let snapshot = Snapshot::open(&folder.generation(live.generation), live.space.as_ref());
    Some((snapshot.ok()?, live.slots))
}

impl Contents {
    pub fn of(folder: &Folder) -> Option<Self> {
        let (snapshot, slots) = snapshot(folder)?;
        let timeline = snapshot.timeline(slots);
        let dictionary = snapshot.keywords.dictionary().ok()?;
        let mut terms = BTreeMap::<Slot, Vec<_>>::new();
        for term in &dictionary {
            let note = |slot, count| terms.entry(slot).or_default().push((term.clone(), count));
            snapshot.keywords.each_posting(&Atom::Term(term.clone()), note).ok()?;
        }
        let mut rows = BTreeMap::<_, Vec<_>>::new();
        for (slot, &entry) in (0..).zip(timeline.entries()).filter(|(_, it)| it.is_present()) {
            let neighbours = [timeline.before(slot).next(), timeline.after(slot).next()];
            let neighbours = neighbours.map(|it| it.filter(|_| entry.flags.contains(Flags::SAID)));
            rows.entry(entry.rowid).or_default().push(Row {
                entry,
                neighbours: neighbours.map(|it| it.map(|slot| timeline.entry(slot).rowid)),
                terms: terms.remove(&slot).unwrap_or_default(),
            });
        }
        // What is left are the terms of slots that hold no message.
        terms.is_empty().then_some(Self { rows, dictionary })
    }

    /// Of an index that is built in one go from the store as it is now.
    pub fn fresh(mac: &Mac) -> Self {
        let root = tempfile::tempdir().unwrap();
        let folder = Folder::new(root.path(), &mac.store_path());
        let sources = Sources { folder, ..mac.sources(&ModelChoice::Off) };
        let mut indexer = Indexer::open(&sources, Pace::Foreground).unwrap();
        while indexer.step().unwrap().is_some() {}
        indexer.close().unwrap();
        Self::of(&sources.folder).unwrap()
    }
}

/// No process may be writing the index.
#[track_caller]
pub fn assert_equals_fresh(mac: &Mac) {
    let (kept, fresh) = (Contents::of(&mac.folder()).unwrap(), Contents::fresh(mac));
    assert!(!fresh.rows.is_empty());
    for rowid in kept.rows.keys().chain(fresh.rows.keys()) {
        assert_eq!(kept.rows.get(rowid), fresh.rows.get(rowid));
    }
    assert_eq!(kept.dictionary, fresh.dictionary);
}

/// Each message has the vector that the model gives for it now, and no other slot has one.
#[track_caller]
pub fn assert_vectors_are_true(mac: &Mac) {
    let Sources { store, folder, model } = mac.sources(&ModelChoice::Builtin);
    let engine = model.unwrap().engine().unwrap();
    let (snapshot, slots) = snapshot(&folder).unwrap();
    let (timeline, vectors) = (snapshot.timeline(slots), snapshot.vectors.as_ref().unwrap());
    assert!(vectors.slots().len() <= slots);
    for (slot, entry) in (0..).zip(timeline.entries()) {
        assert_eq!(vectors.meaning(slot).unwrap_or(0), entry.meaning, "slot {slot}");
        assert_eq!(vectors.is_filled(slot), entry.meaning != 0, "slot {slot}");
        if entry.meaning != 0 {
            let message = store.read(|reader| reader.message(entry.rowid)).unwrap().unwrap();
            let fresh = Quantized::new(&engine.embed(&[&message.meaning()]).unwrap()[0]);
            // Quantised vectors drift a little with the batch that they were made in.
            let cosine = vectors.get(slot, entry).unwrap().cosine(&fresh);
            assert!(cosine > 0.9, "{cosine} for {:?}", message.meaning());
        }
    }
}
