//! Reads tantivy's postings, and answers in slots. Scoring is the caller's business.

use std::collections::HashMap;
use std::io;
use std::path::Path;
use std::sync::{Arc, LazyLock, OnceLock};

use itertools::Itertools;
use levenshtein_automata::{DFA, Distance, LevenshteinAutomatonBuilder, SINK_STATE};
use rayon::prelude::*;
use tantivy::columnar::ColumnValues;
use tantivy::postings::{Postings, TermInfo};
use tantivy::schema::{Field, IndexRecordOption};
use tantivy::{DocId, DocSet, Index, InvertedIndexReader, SegmentReader, TERMINATED};

use super::directory::CacheDirectory;
use super::tokenizers::spell;
use super::{IndexError, Slot, SlotSet};
use crate::text::query::Atom;
use crate::text::terms::AS_WRITTEN;

type Result<T> = std::result::Result<T, IndexError>;

pub(super) const WORDS: Field = Field::from_field_id(0);
pub(super) const TRIGRAMS: Field = Field::from_field_id(1);
pub(super) const SLOT: Field = Field::from_field_id(2);
pub(super) const FINGERPRINT: Field = Field::from_field_id(3);

/// The rarest few leave hardly a false candidate, and each further one costs a list.
const MAX_TRIGRAMS: usize = 10;

/// The committed segments at one moment.
#[derive(Clone)]
pub struct Keywords {
    directory: CacheDirectory,
    index: Index,
    segments: Vec<Arc<Segment>>,
    is_checked: OnceLock<()>,
}

struct Segment {
    reader: SegmentReader,
    words: Arc<InvertedIndexReader>,
    trigrams: Arc<InvertedIndexReader>,
    slots: Arc<dyn ColumnValues<u64>>,
}

impl Segment {
    fn open(segment: &tantivy::Segment) -> tantivy::Result<Self> {
        let reader = SegmentReader::open(segment)?;
        // tantivy takes a file that a merge has just deleted for one that never existed.
        segment.open_read(tantivy::index::SegmentComponent::Positions)?;
        Ok(Self {
            words: reader.inverted_index(WORDS)?,
            trigrams: reader.inverted_index(TRIGRAMS)?,
            slots: reader.fast_fields().u64("slot")?.first_or_default_col(0),
            reader,
        })
    }

    fn slot(&self, doc: DocId) -> Option<Slot> {
        (!self.reader.is_deleted(doc)).then(|| self.slots.get_val(doc) as Slot)
    }

    fn terms(&self, atom: &Atom) -> io::Result<Vec<TermInfo>> {
        Ok(match atom {
            Atom::Term(term) => Vec::from_iter(self.words.terms().get(term)?),
            Atom::Prefix(prefix) => {
                let mut terms = with_prefix(&self.words, prefix)?;
                terms.extend(with_prefix(&self.words, &format!("{AS_WRITTEN}{prefix}"))?);
                terms
            }
        })
    }

    /// Calls `visit` with each live slot that has the term, and how often it has it.
    fn each_posting(
        &self,
        field: &InvertedIndexReader,
        term: &TermInfo,
        mut visit: impl FnMut(Slot, u32),
    ) -> io::Result<()> {
        let mut block =
            field.read_block_postings_from_terminfo(term, IndexRecordOption::WithFreqs)?;
        let mut slots = [0; 128];
        while !block.docs().is_empty() {
            let docs = block.docs();
            self.slots.get_vals(docs, &mut slots[..docs.len()]);
            for (index, &doc) in docs.iter().enumerate() {
                if !self.reader.is_deleted(doc) {
                    visit(slots[index] as Slot, block.freq(index));
                }
            }
            block.advance();
        }
        Ok(())
    }

    fn add_substring_candidates(&self, needle: &[u8], found: &mut SlotSet) -> io::Result<()> {
        if needle.len() <= 3 {
            for term in with_prefix(&self.trigrams, &String::from_iter(spell(needle)))? {
                self.each_posting(&self.trigrams, &term, |slot, _| found.insert(slot))?;
            }
            return Ok(());
        }
        let mut terms = Vec::new();
        for trigram in needle.windows(3).unique() {
            match self.trigrams.terms().get(String::from_iter(spell(trigram)))? {
                Some(term) => terms.push(term),
                None => return Ok(()),
            }
        }
        terms.sort_by_key(|term| term.doc_freq);
        let read = |term| self.trigrams.read_postings_from_terminfo(term, IndexRecordOption::Basic);
        let mut lists: Vec<_> = terms.iter().take(MAX_TRIGRAMS).map(read).try_collect()?;
        let (rarest, others) = lists.split_first_mut().expect("the needle has a trigram");
        let mut doc = rarest.doc();
        while doc != TERMINATED {
            let mut reached = others.iter_mut().map(|list| reach(list, doc));
            doc = match reached.find(|&reached| reached != doc) {
                Some(later) => rarest.seek(later),
                None => {
                    self.slot(doc).into_iter().for_each(|slot| found.insert(slot));
                    rarest.advance()
                }
            };
        }
        Ok(())
    }
}

fn reach(list: &mut impl DocSet, doc: DocId) -> DocId {
    if list.doc() < doc { list.seek(doc) } else { list.doc() }
}

fn with_prefix(field: &InvertedIndexReader, prefix: &str) -> io::Result<Vec<TermInfo>> {
    // No UTF-8 holds the byte 0xFF.
    let end = [prefix.as_bytes(), &[0xFF]].concat();
    let mut stream = field.terms().range().ge(prefix).lt(end).into_stream()?;
    Ok(std::iter::from_fn(|| Some(stream.next()?.1.clone())).collect())
}

impl Keywords {
    pub(super) fn open(folder: &Path) -> Result<Self> {
        let directory = CacheDirectory::new(folder);
        let index = Index::open(directory.clone())?;
        let mut keywords =
            Self { index, directory, segments: Vec::new(), is_checked: OnceLock::new() };
        keywords.reload()?;
        Ok(keywords)
    }

    /// Moves to the latest commit, opening only the segments that are new.
    pub(super) fn reload(&mut self) -> Result<()> {
        let open_all = || -> tantivy::Result<Vec<_>> {
            let segments = self.index.searchable_segments()?;
            let opened = segments.iter().map(|segment| {
                let version = (segment.id(), segment.meta().delete_opstamp());
                let is_it = |it: &&Arc<Segment>| {
                    (it.reader.segment_id(), it.reader.delete_opstamp()) == version
                };
                match self.segments.iter().find(is_it) {
                    Some(known) => Ok(known.clone()),
                    None => Segment::open(segment).map(Arc::new),
                }
            });
            opened.collect()
        };
        // A merge may delete a segment between our reading the list and opening it.
        self.segments = open_all().or_else(|_| open_all()).or_else(|_| open_all())?;
        Ok(())
    }

    /// Has the files checked again before they are next read.
    pub(super) fn distrust(&mut self) {
        self.is_checked.take();
    }

    /// The check costs a system call for each file, so a call that reads no terms is spared it.
    fn segments(&self) -> io::Result<&[Arc<Segment>]> {
        if self.is_checked.get().is_none() {
            self.directory.check()?;
            self.is_checked.get_or_init(|| ());
        }
        Ok(&self.segments)
    }

    /// The slot and fingerprint of every live document.
    pub(super) fn each_document(&self, mut visit: impl FnMut(Slot, u32)) -> Result<()> {
        for segment in self.segments()? {
            let fingerprints = segment.reader.fast_fields().u64("fingerprint")?;
            let fingerprints = fingerprints.first_or_default_col(0);
            for doc in 0..segment.reader.max_doc() {
                if let Some(slot) = segment.slot(doc) {
                    visit(slot, fingerprints.get_val(doc) as u32);
                }
            }
        }
        Ok(())
    }

    /// How many messages that are not deleted, and that `counts`, match `atom`, up to `most`.
    pub fn count(&self, atom: &Atom, most: usize, counts: impl Fn(Slot) -> bool) -> Result<usize> {
        let mut count = 0;
        for segment in self.segments()? {
            for term in segment.terms(atom)? {
                let mut list =
                    segment.words.read_postings_from_terminfo(&term, IndexRecordOption::Basic)?;
                while list.doc() != TERMINATED {
                    count += usize::from(segment.slot(list.doc()).is_some_and(&counts));
                    if count == most {
                        return Ok(count);
                    }
                    list.advance();
                }
            }
        }
        Ok(count)
    }

    /// Calls `visit` with each slot that `atom` matches and how often; once for each term.
    pub fn each_posting(&self, atom: &Atom, mut visit: impl FnMut(Slot, u32)) -> Result<()> {
        for segment in self.segments()? {
            for term in segment.terms(atom)? {
                segment.each_posting(&segment.words, &term, &mut visit)?;
            }
        }
        Ok(())
    }

    /// As [`Keywords::each_posting`], with the positions, for the slots in `wanted`.
    pub fn each_position(
        &self,
        atom: &Atom,
        wanted: &SlotSet,
        mut visit: impl FnMut(Slot, &[u32]),
    ) -> Result<()> {
        let mut positions = Vec::new();
        for segment in self.segments()? {
            for term in segment.terms(atom)? {
                let option = IndexRecordOption::WithFreqsAndPositions;
                let mut list = segment.words.read_postings_from_terminfo(&term, option)?;
                while list.doc() != TERMINATED {
                    if let Some(slot) = segment.slot(list.doc()).filter(|&it| wanted.contains(it)) {
                        list.positions(&mut positions);
                        visit(slot, &positions);
                    }
                    list.advance();
                }
            }
        }
        Ok(())
    }

    /// Every slot whose folded text holds `needle`, and a few whose text does not.
    pub fn substring_candidates(&self, needle: &str) -> Result<SlotSet> {
        let mut found = SlotSet::default();
        for segment in self.segments()? {
            segment.add_substring_candidates(needle.as_bytes(), &mut found)?;
        }
        Ok(found)
    }

    /// The words, as written or stemmed, within `edits` (1 or 2) of `word` that begin as it
    /// does, each with the number of messages that have it.
    pub fn words_like(&self, word: &str, edits: usize) -> Result<HashMap<String, u32>> {
        static BUILDERS: [LazyLock<LevenshteinAutomatonBuilder>; 2] = [
            LazyLock::new(|| LevenshteinAutomatonBuilder::new(1, true)),
            LazyLock::new(|| LevenshteinAutomatonBuilder::new(2, true)),
        ];
        let automaton = BUILDERS[edits - 1].build_dfa(word);
        let initial = &word[..word.ceil_char_boundary(1)];
        let starts = [initial.to_owned(), format!("{AS_WRITTEN}{initial}")];
        let in_segment = |segment: &Arc<Segment>| {
            let mut found = Vec::new();
            for start in &starts {
                let end = [start.as_bytes(), &[0xFF]].concat();
                let search = segment.words.terms().search(Similar(&automaton));
                let mut stream = search.ge(start).lt(end).into_stream()?;
                while let Some((term, info)) = stream.next() {
                    let word = String::from_utf8_lossy(&term[start.len() - initial.len()..]);
                    found.push((word.into_owned(), info.doc_freq));
                }
            }
            Ok(found)
        };
        let found: io::Result<Vec<_>> = self.segments()?.par_iter().map(in_segment).collect();
        Ok(found?.into_iter().flatten().into_grouping_map().sum())
    }

    /// Every term in the files, those of deleted messages too.
    pub fn dictionary(&self) -> Result<Vec<String>> {
        let mut terms = Vec::new();
        for field in self.segments()?.iter().flat_map(|it| [&it.words, &it.trigrams]) {
            let mut stream = field.terms().stream()?;
            while let Some((term, _)) = stream.next() {
                terms.push(String::from_utf8_lossy(term).into_owned());
            }
        }
        Ok(terms.into_iter().sorted().dedup().collect())
    }
}

/// Walks the term dictionary by edit distance, looking past the [`AS_WRITTEN`] marker.
struct Similar<'a>(&'a DFA);

impl tantivy_fst::Automaton for Similar<'_> {
    type State = u32;

    fn start(&self) -> u32 {
        self.0.initial_state()
    }

    fn is_match(&self, state: &u32) -> bool {
        matches!(self.0.distance(*state), Distance::Exact(_))
    }

    fn can_match(&self, state: &u32) -> bool {
        *state != SINK_STATE
    }

    fn accept(&self, state: &u32, byte: u8) -> u32 {
        if char::from(byte) == AS_WRITTEN { *state } else { self.0.transition(*state, byte) }
    }
}
