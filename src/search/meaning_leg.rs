//! Ranks by cosine, of a message's own vector and of its neighbours'.
//!
//! One pass over the sign bits shortlists, with the filter and the boosts inside it; the
//! shortlist is then scored in int8. A small store is shortlisted whole, so scored exactly.

use itertools::Itertools;
use rayon::prelude::*;

use super::boosts::Boosts;
use super::exchange::carried;
use super::scope::Scope;
use super::top::Top;
use super::weights::{CATCH_UP, FACETS, NEUTRAL_COSINE, SEEDS};
use super::{LegScore, Weights};
use crate::embed::Embedded;
use crate::index::{Entry, Probe, Quantized, Slot, Vectors};

/// Distances are worked out for this many slots at a time, to stay in the fastest cache.
const BLOCK: usize = 256;
const BLOCKS_PER_TASK: usize = 128;
/// One block in this many is sampled.
const SAMPLE: usize = 16;

pub(super) struct MeaningLeg<'a> {
    vectors: &'a Vectors,
    query: Quantized,
    facets: Vec<Quantized>,
    /// The best matches on their own vectors.
    pub seeds: Vec<Slot>,
}

/// A message's vector, and its cosines with the query and with each of its facets.
#[derive(Clone, Copy)]
pub(super) struct Sense<'a> {
    pub vector: Quantized<&'a [i8]>,
    pub cosine: f32,
    facets: [f32; FACETS],
}

impl<'a> MeaningLeg<'a> {
    pub fn new(
        Embedded { whole, parts }: &Embedded,
        vectors: &'a Vectors,
        boosts: &Boosts,
        scope: &Scope<'_>,
        weights: &Weights,
    ) -> Self {
        let (entries, query) = (scope.index.timeline.entries(), Quantized::new(whole));
        let shortlist = shortlist(&Probe::new(whole), vectors, boosts, scope, weights);
        // Each is a cache miss, and two cores wait for theirs side by side.
        let scored = shortlist.par_iter().with_min_len(BLOCK).filter_map(|&slot| {
            let entry = &entries[slot as usize];
            let boost = boosts.named(slot, entry).total() + boosts.length(entry.words);
            let cosine = vectors.get(slot, entry)?.cosine(&query);
            Some((weights.cosine * cosine + boost, entry.position(), slot))
        });
        let mut seeds = Top::new(SEEDS);
        scored.collect::<Vec<_>>().into_iter().for_each(|it| seeds.push(it));
        Self {
            vectors,
            query,
            facets: parts.iter().take(FACETS).map(|part| Quantized::new(part)).collect(),
            seeds: seeds.into_unsorted().into_iter().map(|(.., slot)| slot).collect(),
        }
    }

    /// `None` while the message has no vector.
    pub fn sense(&self, slot: Slot, entry: &Entry) -> Option<Sense<'a>> {
        let (vector, mut facets) = (self.vectors.get(slot, entry)?, [0.0; FACETS]);
        facets.iter_mut().zip(&self.facets).for_each(|(out, facet)| *out = vector.cosine(facet));
        Some(Sense { vector, cosine: vector.cosine(&self.query), facets })
    }

    /// Takes a message's sense, and each neighbour's with its share.
    pub fn score<'b>(
        &self,
        own: &Sense<'_>,
        neighbours: impl Iterator<Item = (&'b Sense<'b>, f32)>,
        weights: &Weights,
    ) -> LegScore {
        let (mut support, mut shares, mut lead, mut covered) = (0.0, 1.0, 0.0_f32, own.facets);
        for (Sense { cosine, facets, .. }, share) in neighbours {
            support += share * (cosine - NEUTRAL_COSINE);
            shares += share;
            lead = lead.max(share * (cosine - own.cosine));
            for (best, facet) in covered.iter_mut().zip(facets) {
                *best = best.max(carried(share) * facet);
            }
        }
        // "Chocolate" is near to "dog ate chocolate", but only because it is all one facet.
        let strongest = own.facets.into_iter().fold(0.0, f32::max);
        let weakest = covered.into_iter().take(self.facets.len()).reduce(f32::min).unwrap_or(0.0);
        let balance = weights.balance * (weakest.max(0.0) - strongest);
        LegScore {
            rank: 0,
            own: weights.cosine * own.cosine,
            context: weights.cosine * (support / shares + CATCH_UP * lead + balance),
        }
    }
}

/// About the best `weights.shortlist` slots by their sign bits and boosts, in order of slot.
fn shortlist(
    probe: &Probe,
    vectors: &Vectors,
    boosts: &Boosts,
    scope: &Scope<'_>,
    weights: &Weights,
) -> Vec<Slot> {
    let entries = scope.index.timeline.entries();
    // The tail of near misses grows far more slowly than the store.
    let limit = (weights.shortlist as f32 * (entries.len() as f32 / 1e5).max(1.0).cbrt()) as usize;
    let (most, is_narrow) = (boosts.most(), scope.is_narrow());
    let scan = |stride: usize, least: f32| {
        let blocks =
            entries.par_chunks(BLOCK).enumerate().step_by(stride).with_min_len(BLOCKS_PER_TASK);
        let new_top = || Top::<(f32, Slot)>::new(limit / stride);
        let tops = blocks.fold(new_top, |mut top, (block, entries)| {
            let first = (block * BLOCK) as Slot;
            // Conversations and weeks lie close together, so a narrow filter skips most blocks.
            if is_narrow
                && !(first..).zip(entries).any(|(slot, entry)| scope.admits_entry(slot, entry))
            {
                return top;
            }
            let mut distances = [0; BLOCK];
            let distances = vectors.distances(probe, first, &mut distances[..entries.len()]);
            let floor = top.floor().map_or(least, |(score, _)| score);
            let farthest = probe.distance((floor - most) / weights.cosine);
            for at in within(distances, farthest) {
                let (slot, entry) = (first + at as Slot, &entries[at]);
                let score = weights.cosine * probe.estimate(distances[at])
                    + boosts.named(slot, entry).total();
                // A slot without a vector has no bits set, which looks like any unrelated one.
                if score >= floor && scope.admits_entry(slot, entry) && vectors.is_filled(slot) {
                    top.push((score, slot));
                }
            }
            top
        });
        tops.reduce(new_top, Top::merge)
    };
    // Each contender costs a cache miss. A sample tells how good one must be, which spares the
    // many that would lead only at first.
    let is_sampled = !is_narrow && entries.len() > BLOCK * SAMPLE * 2;
    let sample = if is_sampled { scan(SAMPLE, f32::MIN).into_sorted() } else { Vec::new() };
    let least = sample.get(limit / SAMPLE - 1).map_or(f32::MIN, |&(score, _)| score);
    scan(1, least).into_unsorted().into_iter().map(|(_, slot)| slot).sorted_unstable().collect()
}

/// The positions of the distances up to `farthest`. They are rare, so whole runs are ruled out first.
fn within(distances: &[u16], farthest: u16) -> impl Iterator<Item = usize> {
    const RUN: usize = 32;
    let runs = (0..).step_by(RUN).zip(distances.chunks(RUN));
    let runs = runs
        .filter(move |(_, run)| run.iter().fold(u16::MAX, |least, &it| least.min(it)) <= farthest);
    runs.flat_map(move |(start, run)| {
        run.iter().positions(move |&it| it <= farthest).map(move |at| start + at)
    })
}
