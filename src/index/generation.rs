//! One whole copy of the index: how its writer changes it, and how readers see it.
//!
//! Terms are committed first and entries after. Both carry the message's fingerprint, so after a
//! crash a new writer drops whatever the two disagree on, and it is indexed again.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use itertools::Itertools;

use super::folder::Stamp;
use super::keyword_writer::KeywordWriter;
use super::ledger::{ENTRIES, LINKS};
use super::records::RecordFile;
use super::{Entry, IndexError, Keywords, Ledger, Slot, SlotSet, Timeline, VectorSpace, Vectors};

type Result<T> = std::result::Result<T, IndexError>;

const KEYWORDS: &str = "keywords";
/// How often the files of terms, which are many, are looked over.
const PATROL: Duration = Duration::from_secs(2);

#[derive(Debug, PartialEq)]
pub enum Change {
    /// A new message, with its folded text.
    Add(Entry, String),
    /// Its text is different now.
    Rewrite(Slot, Entry, String),
    /// Only its chat, date or flags are.
    Amend(Slot, Entry),
    Remove(Slot),
}

pub struct Generation {
    /// The files that are changed in place, as this writer left them.
    record_files: Vec<(PathBuf, Stamp)>,
    patrolled: Instant,
    keywords: KeywordWriter,
    ledger: Ledger,
    vectors: Option<Vectors>,
    staged: Vec<(Slot, Entry)>,
    has_staged_terms: bool,
    holds_deleted_terms: bool,
    next_slot: Slot,
}

impl Generation {
    pub fn create(folder: &Path, space: Option<&VectorSpace>) -> Result<Self> {
        let keywords = KeywordWriter::create(&folder.join(KEYWORDS))?;
        let (ledger, _) = Ledger::open(folder, |_, _| false)?;
        Self::new(folder, keywords, ledger, space)
    }

    /// Checks everything and repairs what it can. Also returns whether it had to.
    pub fn open(folder: &Path, space: Option<&VectorSpace>) -> Result<(Self, bool)> {
        let mut keywords = KeywordWriter::open(&folder.join(KEYWORDS))?;
        let (mut fingerprints, mut unmatched) = (Vec::new(), SlotSet::default());
        Keywords::open(&folder.join(KEYWORDS))?.each_document(|slot, fingerprint| {
            fingerprints.resize(fingerprints.len().max(slot as usize + 1), 0);
            fingerprints[slot as usize] = fingerprint;
            unmatched.insert(slot);
        })?;
        let (ledger, vacated) = Ledger::open(folder, |slot, entry| {
            unmatched.contains(slot) && fingerprints[slot as usize] == entry.fingerprint
        })?;
        let present = (0..).zip(ledger.entries()).filter(|(_, it)| it.is_present());
        present.for_each(|(slot, _)| unmatched.remove(slot));
        let needed_repair = !vacated.is_empty() || unmatched.count() > 0;
        if needed_repair {
            unmatched.iter().for_each(|slot| keywords.delete(slot));
            keywords.commit()?;
        }
        Ok((Self::new(folder, keywords, ledger, space)?, needed_repair))
    }

    fn new(
        folder: &Path,
        keywords: KeywordWriter,
        ledger: Ledger,
        space: Option<&VectorSpace>,
    ) -> Result<Self> {
        let open = |it: &VectorSpace| Vectors::open(folder, it, RecordFile::open_or_create);
        let vectors = space.map(open).transpose()?;
        let paths = [ENTRIES, LINKS].map(|name| folder.join(name)).into_iter();
        let paths = paths.chain(space.into_iter().flat_map(|space| space.files(folder)));
        Ok(Self {
            record_files: paths.map(|it| Stamp::of(&it).map(|stamp| (it, stamp))).try_collect()?,
            patrolled: Instant::now(),
            holds_deleted_terms: keywords.has_deletes()?,
            vectors,
            next_slot: ledger.entries().len() as Slot,
            keywords,
            ledger,
            staged: Vec::new(),
            has_staged_terms: false,
        })
    }

    /// Deletes the vectors of a generation that is not open.
    pub fn discard_vectors(folder: &Path, space: &VectorSpace) {
        for path in space.files(folder) {
            let _ = fs::remove_file(path);
        }
    }

    /// The vectors of a generation that is being replaced, for the new one to copy from.
    pub fn salvage_vectors(folder: &Path, space: &VectorSpace) -> Option<Vectors> {
        Vectors::open(folder, space, RecordFile::open).ok()
    }

    pub fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    pub fn vectors(&self) -> Option<&Vectors> {
        self.vectors.as_ref()
    }

    /// To be called after writing to [`Generation::vectors`], or it counts as damage.
    pub fn note_own_writes(&mut self) -> Result<()> {
        for (path, stamp) in &mut self.record_files {
            *stamp = Stamp::of(path)?;
        }
        Ok(())
    }

    /// Follows the files' growth, and fails if anyone else has changed or deleted one.
    pub fn refresh(&mut self) -> Result<()> {
        for (path, stamp) in &self.record_files {
            if Stamp::of(path)? != *stamp {
                return Err(IndexError::Damaged(format!("{} was changed", path.display())));
            }
        }
        if self.patrolled.elapsed() > PATROL {
            self.keywords.check()?;
            self.patrolled = Instant::now();
        }
        self.ledger.refresh()?;
        Ok(self.vectors.as_mut().map_or(Ok(()), Vectors::refresh)?)
    }

    /// Erases every vector that is not of its slot's text. Returns the slots that need one.
    pub fn audit_vectors(&self) -> Result<SlotSet> {
        let entries = self.ledger.entries();
        let wanted = |slot: Slot| entries.get(slot as usize).map_or(0, |entry| entry.meaning);
        let mut missing: SlotSet =
            (0..entries.len() as Slot).filter(|&it| wanted(it) != 0).collect();
        if let Some(vectors) = &self.vectors {
            for slot in vectors.slots() {
                match vectors.meaning(slot) {
                    Some(meaning) if meaning == wanted(slot) => missing.remove(slot),
                    _ => vectors.erase(slot)?,
                }
            }
        }
        Ok(missing)
    }

    /// Hands changes to the indexing threads. Nothing shows until [`Generation::commit`].
    pub fn stage(&mut self, changes: Vec<Change>) -> Result<()> {
        let mut additions = Vec::new();
        for change in changes {
            if let Change::Rewrite(slot, ..) | Change::Remove(slot) = change {
                self.keywords.delete(slot);
                self.holds_deleted_terms = true;
            }
            self.has_staged_terms |= !matches!(change, Change::Amend(..));
            let (slot, entry, text) = match change {
                Change::Add(entry, text) => {
                    self.next_slot += 1;
                    (self.next_slot - 1, entry, Some(text))
                }
                Change::Rewrite(slot, entry, text) => (slot, entry, Some(text)),
                Change::Amend(slot, entry) => (slot, entry, None),
                Change::Remove(slot) => (slot, bytemuck::Zeroable::zeroed(), None),
            };
            additions.extend(text.map(|text| (slot, entry.fingerprint, text)));
            self.staged.push((slot, entry));
        }
        self.keywords.add(additions)
    }

    pub fn staged(&self) -> usize {
        self.staged.len()
    }

    /// The first half of a commit. A crash after it is the case that `open` repairs.
    pub fn commit_terms(&mut self) -> Result<()> {
        if std::mem::take(&mut self.has_staged_terms) {
            self.keywords.commit()?;
        }
        Ok(())
    }

    /// Returns the slots whose text for the model has changed, and whose vectors are now erased.
    pub fn commit(&mut self) -> Result<Vec<Slot>> {
        self.commit_terms()?;
        let mut staged = std::mem::take(&mut self.staged);
        staged.sort_by_key(|&(slot, _)| slot);
        let old = self.ledger.entries();
        let reworded = staged.iter().filter(|(slot, new)| {
            old.get(*slot as usize).map_or(0, |old| old.meaning) != new.meaning
        });
        let reworded = reworded.map(|&(slot, _)| slot).collect_vec();
        if let Some(vectors) = &self.vectors {
            reworded.iter().try_for_each(|&slot| vectors.erase(slot))?;
        }
        self.ledger.write(&staged)?;
        self.note_own_writes()?;
        Ok(reworded)
    }

    pub fn holds_deleted_terms(&self) -> bool {
        self.holds_deleted_terms
    }

    /// Takes a step towards rewriting the files that hold deleted terms. True once none does.
    pub fn purge(&mut self) -> Result<bool> {
        self.holds_deleted_terms = self.holds_deleted_terms && !self.keywords.purge()?;
        Ok(!self.holds_deleted_terms)
    }

    pub fn close(self) -> Result<()> {
        self.keywords.close()
    }
}

/// A reader's view of a generation. A request takes one, and keeps it to the end.
#[derive(Clone)]
pub struct Snapshot {
    pub keywords: Keywords,
    pub vectors: Option<Vectors>,
    entries: RecordFile,
    links: RecordFile,
}

impl Snapshot {
    pub fn open(folder: &Path, space: Option<&VectorSpace>) -> Result<Self> {
        let open = |it: &VectorSpace| Vectors::open(folder, it, RecordFile::open);
        Ok(Self {
            keywords: Keywords::open(&folder.join(KEYWORDS))?,
            vectors: space.map(open).transpose()?,
            entries: RecordFile::open(&folder.join(ENTRIES))?,
            links: RecordFile::open(&folder.join(LINKS))?,
        })
    }

    /// Catches up with the writer, and fails if the files no longer hold `slots` slots.
    pub fn refresh(&mut self, slots: usize, has_new_terms: bool) -> Result<()> {
        self.keywords.distrust();
        if has_new_terms {
            self.keywords.reload()?;
        }
        self.entries.refresh().and(self.links.refresh())?;
        self.vectors.as_mut().map_or(Ok(()), Vectors::refresh)?;
        if self.entries.records::<Entry>().len() < slots {
            return Err(IndexError::Damaged("entries are missing".into()));
        }
        Ok(())
    }

    pub fn timeline(&self, slots: usize) -> Timeline {
        Timeline::mapped(self.entries.clone(), self.links.clone(), slots)
    }
}
