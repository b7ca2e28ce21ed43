//! Ranks by BM25, on a message's own words and on those of its window.

use itertools::Itertools;

use super::exchange::carried;
use super::intent::{Intent, Term};
use super::postings::Postings;
use super::scope::Scope;
use super::top::Top;
use super::weights::{B, FULL_VOTE, K1, SEEDS};
use super::{LegScore, Position, Result, Weights};
use crate::index::{Entry, Slot, SlotSet};
use crate::sync::IndexView;
use crate::text::query::Atom;

/// Each match's entry is a cache miss, so this many are asked for ahead of their turn.
const LOOK_AHEAD: usize = 24;

fn idf(having: usize, all: usize) -> f32 {
    ((all as f32 - having as f32 + 0.5) / (having as f32 + 0.5)).ln_1p()
}

fn saturate(count: f32, relative_length: f32) -> f32 {
    count * (K1 + 1.0) / (count + K1 * (1.0 - B + B * relative_length))
}

fn mean_words(index: &IndexView) -> f32 {
    let tally = index.progress.tally;
    // Rounded, so that a few new messages do not reorder the pages of a search.
    (tally.words as f32 / tally.messages.max(1) as f32).round().max(1.0)
}

/// Keyword mode: the best `limit` of `matches` by their own words, the newer first in a tie.
pub(super) fn rank_matches(
    atoms: Vec<&Atom>,
    postings: &mut Postings<'_>,
    matches: &SlotSet,
    scope: &Scope<'_>,
    limit: usize,
) -> Result<Vec<(Slot, f32)>> {
    let (entries, mean) = (scope.index.timeline.entries(), mean_words(scope.index));
    let mut parts = Vec::new();
    let atoms = atoms.into_iter().unique().collect_vec();
    for atom in &atoms {
        let counts = postings.of(atom)?;
        let idf = idf(counts.len(), entries.len());
        let matching = counts.iter().filter(|&&(slot, _)| matches.contains(slot));
        parts.extend(matching.map(|&(slot, count)| (slot, idf, count as f32)));
    }
    // A match on a sign-in code has no postings.
    if atoms.len() > 1 || parts.len() != matches.count() {
        parts.extend(matches.iter().map(|slot| (slot, 0.0, 0.0)));
        parts.sort_by_key(|&(slot, ..)| slot);
    }
    let (mut top, mut ahead) = (Top::new(limit), parts.iter().skip(LOOK_AHEAD));
    for parts in parts.chunk_by(|a, b| a.0 == b.0) {
        ahead.by_ref().take(parts.len()).for_each(|it| entries[it.0 as usize].prefetch());
        let (slot, entry) = (parts[0].0, &entries[parts[0].0 as usize]);
        let length = f32::from(entry.words) / mean;
        let score: f32 = parts.iter().map(|&(_, idf, count)| idf * saturate(count, length)).sum();
        let item = (score, entry.position(), slot);
        if top.would_keep(item) && scope.admits_entry(slot, entry) {
            top.push(item);
        }
    }
    Ok(top.into_sorted().into_iter().map(|(score, _, slot)| (slot, score)).collect())
}

/// The messages that have a term, and what it is worth. How often a message has it matters little.
struct Holders {
    slots: SlotSet,
    weight: f32,
    worth: f32,
}

impl Holders {
    fn of(term: &Term, index: &IndexView) -> Result<Self> {
        let (mut slots, end) = (SlotSet::default(), index.timeline.entries().len());
        for form in &term.forms {
            index.snapshot.keywords.each_posting(form, |slot, _| slots.insert(slot))?;
        }
        slots.intersect(&SlotSet::below(end as Slot));
        Ok(Self { weight: term.weight, worth: term.weight * idf(slots.count(), end), slots })
    }
}

/// The word leg of a hybrid search.
#[derive(Default)]
pub(super) struct WordLeg {
    terms: Vec<Holders>,
    mean_words: f32,
    /// The best matches on their own words.
    pub seeds: Vec<Slot>,
}

/// One bit for each of the query's terms that a message has.
pub(super) type Held = u64;

impl WordLeg {
    pub fn new(intent: &Intent, scope: &Scope<'_>, weights: &Weights) -> Result<Self> {
        let terms = intent.terms.iter().map(|it| Holders::of(it, scope.index)).try_collect()?;
        let leg = Self { terms, mean_words: mean_words(scope.index), seeds: Vec::new() };
        let mut any = SlotSet::default();
        leg.terms.iter().for_each(|term| any.unite(&term.slots));
        // About what its words will be worth in the end, beside the boosts.
        let scale = 1.5 * (1.0 + weights.window) / leg.terms.iter().map(|it| it.worth).sum::<f32>();
        let (entries, most) = (scope.index.timeline.entries(), intent.boosts.most());
        let mut seeds = Top::<(f32, Position, Slot)>::new(SEEDS);
        let mut ahead = any.iter().skip(LOOK_AHEAD);
        for slot in any.iter() {
            ahead.next().into_iter().for_each(|slot| entries[slot as usize].prefetch());
            let entry = &entries[slot as usize];
            let score = scale * leg.own(leg.held(slot), entry);
            let is_hopeless = seeds.floor().is_some_and(|(floor, ..)| score + most < floor);
            if !is_hopeless && scope.admits_it_or_its_reply(slot) {
                seeds.push((
                    score + intent.boosts.named(slot, entry).total(),
                    entry.position(),
                    slot,
                ));
            }
        }
        Ok(Self {
            seeds: seeds.into_unsorted().into_iter().map(|(.., slot)| slot).collect(),
            ..leg
        })
    }

    #[inline]
    pub fn held(&self, slot: Slot) -> Held {
        let bits = (0..).zip(&self.terms).map(|(n, it)| Held::from(it.slots.contains(slot)) << n);
        bits.sum()
    }

    fn among(&self, held: Held) -> impl Iterator<Item = &Holders> {
        ones(held).map(|n| &self.terms[n])
    }

    /// BM25 on the message alone.
    #[inline]
    fn own(&self, held: Held, entry: &Entry) -> f32 {
        let worth = self.among(held).fold(0.0, |sum, it| sum + it.worth);
        worth * saturate(1.0, f32::from(entry.words) / self.mean_words)
    }

    /// BM25 on the message, and how much of the query its window has, given each neighbour's
    /// terms and share. A term counts once, where it is nearest.
    pub fn score(
        &self,
        held: Held,
        entry: &Entry,
        neighbours: impl Iterator<Item = (Held, f32)>,
    ) -> Option<LegScore> {
        let (mut shares, mut any) = ([0.0_f32; Held::BITS as usize], 0);
        for (held, share) in neighbours.chain([(held, 1.0)]) {
            ones(held).for_each(|n| shares[n] = shares[n].max(carried(share)));
            any |= held;
        }
        let context = ones(any).map(|n| self.terms[n].worth * shares[n]).sum();
        (context > 0.0).then(|| LegScore { rank: 0, own: self.own(held, entry), context })
    }

    /// The leg's vote in RRF: less, if even its best window has little of what was asked for.
    pub fn confidence(&self, best_window: f32) -> f32 {
        let asked: f32 = self.terms.iter().map(|it| it.worth).sum();
        (best_window / (FULL_VOTE * asked)).min(1.0)
    }

    /// Whether these are most of the words that were asked for.
    pub fn is_most(&self, held: Held) -> bool {
        let asked: f32 = self.terms.iter().map(|it| it.weight).sum();
        self.among(held).map(|it| it.weight).sum::<f32>() > asked / 2.0
    }
}

#[inline]
fn ones(mut held: Held) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (held != 0).then(|| held.trailing_zeros() as usize);
        held &= held.wrapping_sub(1);
        lowest
    })
}
