//! Finds the few messages that are worth a true cosine, by their sign bits and their boosts.

use std::ops::Range;

use itertools::Itertools;
use rayon::prelude::*;

use super::Weights;
use super::boosts::Boosts;
use super::scope::Scope;
use super::top::Top;
use crate::index::{Probe, Slot, Vectors};

/// Distances are worked out for this many slots at a time, to stay in the fastest cache.
const BLOCK: usize = 256;
/// Each contender costs cache misses. Those among this many slots are waited for together.
const BATCH: usize = 32 * BLOCK;
const BATCHES_PER_TASK: usize = 2;
/// The sample is as dense as holds this many contenders, which sizes the list to within a fifth.
const SAMPLED: usize = 40;
/// Neighbours are sampled together, which saves cache misses, but few, since they are alike.
const RUN: usize = 6;
const RUNS_PER_TASK: usize = 600;

pub(super) struct Shortlist<'a> {
    pub probe: Probe,
    pub vectors: &'a Vectors,
    pub boosts: &'a Boosts,
    pub scope: &'a Scope<'a>,
    pub weights: &'a Weights,
}

impl Shortlist<'_> {
    /// About `weights.shortlist` admitted slots, in batches whose vectors are on their way.
    pub fn batches(&self) -> impl ParallelIterator<Item = Vec<Slot>> {
        let (least, end) = (self.threshold(), self.scope.index.timeline.entries().len());
        let starts = (0..end).into_par_iter().step_by(BATCH).with_min_len(BATCHES_PER_TASK);
        starts.map(move |start| self.contenders(start..end.min(start + BATCH), least))
    }

    /// How good a contender must be, going by an even sample.
    fn threshold(&self) -> f32 {
        let slots = self.scope.index.timeline.entries().len();
        // The tail of near misses grows far more slowly than the store.
        let wanted = self.weights.shortlist as f32 * (slots as f32 / 1e5).max(1.0).powf(0.2);
        let stride = (wanted as usize / SAMPLED).max(1).saturating_mul(RUN);
        let ends = (RUN..=slots).step_by(stride).collect_vec();
        let best = Top::of(SAMPLED, ends.par_chunks(RUNS_PER_TASK), |best, ends| {
            self.offer_sample(best, ends.iter().map(|&end| end - RUN..end))
        });
        best.into_sorted().get(SAMPLED - 1).copied().unwrap_or(f32::MIN)
    }

    fn offer_sample(
        &self,
        mut best: Top<f32>,
        runs: impl Iterator<Item = Range<usize>> + Clone,
    ) -> Top<f32> {
        let mut sample = self.vectors.sample(&self.probe, runs).collect_vec();
        // With the nearest first, few of the rest are worth their entry's cache miss.
        if sample.len() > 2 * SAMPLED {
            let (nearest, ..) = sample.select_nth_unstable_by_key(2 * SAMPLED, |it| it.1);
            nearest.iter().for_each(|it| self.scope.index.timeline.entry(it.0).prefetch());
        }
        for (slot, distance) in sample {
            if best.would_keep(self.estimate(distance) + self.boosts.most())
                && self.is_eligible(slot)
            {
                best.push(self.score(slot, distance));
            }
        }
        best
    }

    fn contenders(&self, slots: Range<usize>, least: f32) -> Vec<Slot> {
        let Self { probe, vectors, boosts, scope, weights } = self;
        let farthest = probe.distance((least - boosts.most()) / weights.cosine);
        let is_boosted = boosts.most() > 0.0;
        let blocks = scope.index.timeline.entries()[slots.clone()].chunks(BLOCK);
        let (mut near, mut distances) = (Vec::new(), [0; BLOCK]);
        for (first, block) in (slots.start as Slot..).step_by(BLOCK).zip(blocks) {
            // Conversations and weeks lie close together, so a narrow filter skips most blocks.
            let mut entries = (first..).zip(block);
            if scope.is_narrow() && !entries.any(|(slot, entry)| scope.admits_entry(slot, entry)) {
                continue;
            }
            let distances = vectors.distances(probe, first, &mut distances[..block.len()]);
            for at in within(distances, farthest) {
                let (slot, distance) = (first + at as Slot, distances[at]);
                // A boost could lift almost any message, so then all entries stream past anyway.
                if !is_boosted || self.score(slot, distance) >= least {
                    block[at].prefetch();
                    near.push(slot);
                }
            }
        }
        near.retain(|&slot| self.is_eligible(slot));
        near.iter().for_each(|&slot| vectors.prefetch(slot));
        near
    }

    fn estimate(&self, distance: u16) -> f32 {
        self.weights.cosine * self.probe.estimate(distance)
    }

    #[inline(always)]
    fn score(&self, slot: Slot, distance: u16) -> f32 {
        let entry = self.scope.index.timeline.entry(slot);
        self.estimate(distance) + self.boosts.named(slot, entry).total()
    }

    /// A slot without a vector has no bits set, which looks like any unrelated one.
    #[inline]
    fn is_eligible(&self, slot: Slot) -> bool {
        self.scope.admits(slot) && self.vectors.is_filled(slot)
    }
}

/// The positions of the distances up to `farthest`. They are rare, so whole runs are ruled out first.
fn within(distances: &[u16], farthest: u16) -> impl Iterator<Item = usize> {
    const LANES: usize = 32;
    let runs = (0..).step_by(LANES).zip(distances.chunks(LANES));
    let runs =
        runs.filter(move |(_, run)| run.iter().fold(false, |any, &it| any | (it <= farthest)));
    runs.flat_map(move |(start, run)| {
        run.iter().positions(move |&it| it <= farthest).map(move |at| start + at)
    })
}
