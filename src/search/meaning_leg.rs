//! Ranks by cosine, of a message's own vector and of its neighbours'.

use rayon::prelude::*;

use super::boosts::Boosts;
use super::exchange::carried;
use super::scope::Scope;
use super::shortlist::Shortlist;
use super::top::Top;
use super::weights::{CATCH_UP, FACETS, NEUTRAL_COSINE, SEEDS};
use super::{LegScore, Weights};
use crate::embed::Embedded;
use crate::index::{Entry, Probe, Quantized, Slot, Vectors};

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
        let shortlist = Shortlist { probe: Probe::new(whole), vectors, boosts, scope, weights };
        let offer = |mut seeds: Top<_>, slot: Slot| {
            let entry = &entries[slot as usize];
            if let Some(vector) = vectors.get(slot, entry) {
                let boost = boosts.named(slot, entry).total() + boosts.length(entry.words);
                let score = weights.cosine * vector.cosine(&query) + boost;
                seeds.push((score, entry.position(), slot));
            }
            seeds
        };
        let seeds = Top::of(SEEDS, shortlist.batches().flatten_iter(), offer);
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
