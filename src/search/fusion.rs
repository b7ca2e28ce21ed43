//! Ranks the legs' candidates, fuses by reciprocal rank, and keeps repeats from crowding the result.

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::Weights;
use super::boosts::Boost;
use super::exchange::{Window, around, is_near, only_asks};
use super::intent::{Intent, Subject};
use super::meaning_leg::{MeaningLeg, Sense};
use super::scope::Scope;
use super::top::Top;
use super::weights::{CHANCE_COSINE, CROWD, DEPTH, WINDOW, WORD_WINDOW};
use super::word_leg::{Held, WordLeg};
use crate::index::{Entry, Slot};

const SEEDS_PER_TASK: usize = 16;

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct LegScore {
    pub rank: usize,
    /// From the message itself.
    pub own: f32,
    /// From it and its neighbours.
    pub context: f32,
}

/// The parts of a hit's score.
#[serde_with::skip_serializing_none]
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Explanation {
    pub score: f32,
    pub keyword: Option<LegScore>,
    pub semantic: Option<LegScore>,
    /// Added in each leg.
    pub boost: Boost,
    /// It matches well in itself, and not only better than the others.
    #[serde(skip)]
    pub(super) is_strong: bool,
    /// The bare question that it answers.
    #[serde(skip)]
    pub(super) question: Option<Slot>,
}

impl Explanation {
    /// What found it. `context` is the words of its neighbours, or the question that it answers.
    pub(super) fn legs(&self) -> Vec<&'static str> {
        let by_words = match (self.keyword, self.semantic) {
            (Some(leg), _) if leg.own > 0.0 || leg.context == 0.0 => Some("keyword"),
            (None, Some(_)) => None,
            _ => Some("context"),
        };
        by_words.into_iter().chain(self.semantic.map(|_| "semantic")).collect()
    }
}

pub(super) type Ranked = (Slot, Explanation);

/// Best first, and the newer first in a tie.
pub(super) fn fuse(
    words: &WordLeg,
    meaning: Option<&MeaningLeg<'_>>,
    intent: &Intent,
    scope: &Scope<'_>,
    weights: &Weights,
) -> Vec<Ranked> {
    let entries = scope.index.timeline.entries();
    let measure = |slot, entry: &Entry, is_close: bool| {
        (words.held(slot), meaning.filter(|_| is_close).and_then(|it| it.sense(slot, entry)))
    };
    let chance = CHANCE_COSINE.0 + CHANCE_COSINE.1 * (entries.len() as f32).log10();
    let score = |window: Window<'_, (Held, Option<Sense<'_>>)>| {
        let (held, sense) = (window.own.value.0, window.own.value.1.as_ref());
        let their_words = window.neighbours(WORD_WINDOW, weights).map(|(it, share)| (it.0, share));
        let their_senses = window.neighbours(WINDOW, weights);
        let their_senses = their_senses.filter_map(|(it, share)| Some((it.1.as_ref()?, share)));
        let likeness = || Some(sense?.vector.cosine(&window.previous()?.value.1?.vector));
        let boost = intent.boosts.of(&window, likeness().unwrap_or(0.0));
        let is_strong = match intent.subject {
            Subject::None => intent.boosts.is_all_met(boost),
            Subject::Gibberish => words.is_most(held),
            Subject::Words => words.is_most(held) || sense.is_some_and(|it| it.cosine > chance),
        };
        let explanation = Explanation {
            score: 0.0,
            question: window.question().filter(|it| only_asks(it.entry)).map(|it| it.slot),
            keyword: words.score(held, window.own.entry, their_words),
            semantic: meaning.zip(sense).map(|(leg, own)| leg.score(own, their_senses, weights)),
            boost,
            is_strong,
        };
        (window.own.slot, explanation)
    };
    let seeds = words.seeds.iter().chain(meaning.iter().flat_map(|it| &it.seeds)).copied();
    let seeds = seeds.sorted_unstable().dedup().collect_vec();
    let scored = seeds.par_iter().with_min_len(SEEDS_PER_TASK);
    let mut hits: Vec<_> = scored.flat_map_iter(|&it| around(it, scope, measure, score)).collect();
    let mut seen = FxHashSet::default();
    hits.retain(|(slot, _)| seen.insert(*slot));
    let best_window = scale_words(&mut hits, weights);
    add_ranks(&mut hits, |hit| &mut hit.keyword, words.confidence(best_window), entries, weights);
    add_ranks(&mut hits, |hit| &mut hit.semantic, 1.0, entries, weights);
    follow_questions(&mut hits, weights);
    hits.retain(|(_, hit)| hit.score > 0.0);
    sort(&mut hits, entries);
    thin_out(&mut hits, entries, weights);
    sort(&mut hits, entries);
    hits
}

/// BM25 has no scale of its own, so the best match sets it. Returns the best window's.
fn scale_words(hits: &mut [Ranked], weights: &Weights) -> f32 {
    let best = |part: fn(LegScore) -> f32| {
        hits.iter().filter_map(|it| it.1.keyword).map(part).fold(f32::MIN_POSITIVE, f32::max)
    };
    let (best_own, best_context) = (best(|it| it.own), best(|it| it.context));
    for leg in hits.iter_mut().filter_map(|(_, hit)| hit.keyword.as_mut()) {
        leg.own /= best_own;
        leg.context *= weights.window / best_context;
    }
    best_context
}

/// Ranks by one leg, with the boosts inside it, and takes that leg off the hits below its cut.
fn add_ranks(
    hits: &mut [Ranked],
    leg: fn(&mut Explanation) -> &mut Option<LegScore>,
    vote: f32,
    entries: &[Entry],
    weights: &Weights,
) {
    let mut top = Top::new(DEPTH);
    for (at, (slot, hit)) in hits.iter_mut().enumerate() {
        if let Some(LegScore { own, context, .. }) = leg(hit).take() {
            top.push((
                own + context + hit.boost.total(),
                entries[*slot as usize].position(),
                at,
                own,
                context,
            ));
        }
    }
    for (rank, (.., at, own, context)) in (1..).zip(top.into_sorted()) {
        let (_, hit) = &mut hits[at];
        *leg(hit) = Some(LegScore { rank, own, context });
        hit.score += vote / (weights.rrf_k + rank as f32);
    }
}

/// Whoever finds "where did we park" wants what came next.
fn follow_questions(hits: &mut [Ranked], weights: &Weights) {
    let scores: FxHashMap<_, _> = hits.iter().map(|(slot, hit)| (*slot, hit.score)).collect();
    for (_, hit) in hits {
        let asked = hit.question.and_then(|question| scores.get(&question));
        hit.score = hit.score.max(weights.reply * asked.unwrap_or(&0.0));
    }
}

fn sort(hits: &mut [Ranked], entries: &[Entry]) {
    let position = |slot: Slot| entries[slot as usize].position();
    hits.sort_unstable_by(|a, b| {
        b.1.score.total_cmp(&a.1.score).then_with(|| position(b.0).cmp(&position(a.0)))
    });
}

/// Lowers each hit for the better ones that have its text or are of its exchange.
fn thin_out(hits: &mut [Ranked], entries: &[Entry], weights: &Weights) {
    let mut texts = FxHashMap::<u64, i32>::default();
    let mut chats = FxHashMap::<_, Vec<&Entry>>::default();
    for (slot, hit) in hits {
        let entry = &entries[*slot as usize];
        let (repeats, better) =
            (texts.entry(entry.meaning).or_default(), chats.entry(entry.chats).or_default());
        let crowd = 1 + better.iter().filter(|other| is_near(other, entry)).count();
        hit.score *=
            weights.repeat.powi(*repeats) * weights.crowd.powi(crowd.saturating_sub(CROWD) as i32);
        *repeats += i32::from(entry.meaning != 0);
        better.push(entry);
    }
}
