//! Hybrid and semantic search: reads the question, runs the legs side by side, and fuses them.

use itertools::Itertools;

use super::fusion::{Ranked, fuse};
use super::intent::{Intent, Subject};
use super::meaning_leg::MeaningLeg;
use super::modes::Search;
use super::postings::Postings;
use super::scope::Scope;
use super::word_leg::WordLeg;
use super::{Found, Request, Result, Selection, Sort, Weights};
use crate::index::SlotSet;
use crate::sync::IndexView;
use crate::text::cues::Cues;
use crate::text::query::{Parsed, Query};

/// In order of time, this many of the nearest are listed even if they match only weakly.
const ALWAYS_LISTED: usize = 10;

impl Search<'_> {
    /// `parsed` is `None` in semantic mode, where operators are text.
    pub(super) fn fused(&self, index: &IndexView, parsed: Option<Parsed>) -> Result<Found> {
        let Request { filter, weights, engine, .. } = self.request;
        let mut notices = Vec::new();
        let strict = parsed.as_ref().and_then(|parsed| parsed.query.strict_part());
        let allowed = strict.map(|it| self.allowed_by(index, &it, &mut notices)).transpose()?;
        let scope = Scope { index, filter, allowed: allowed.flatten() };
        let question = parsed.as_ref().map_or(self.request.query, |parsed| &parsed.prose);
        let intent = Intent::read(question, self.request, &scope, engine.as_deref())?;

        let vectors = index.snapshot.vectors.as_ref().filter(|_| weights.cosine > 0.0);
        let model = engine.as_ref().zip(vectors);
        // With only a who and a when, the boosts must decide, and the text only break ties.
        let has_subject = intent.subject != Subject::None;
        let weights =
            &Weights { cosine: if has_subject { weights.cosine } else { 1.0 }, ..**weights };
        let by_meaning = || {
            let (engine, vectors) = model?;
            let query = engine.embed_query(&intent.meaning, &intent.facets);
            Some(query.map(|it| MeaningLeg::new(&it, vectors, &intent.boosts, &scope, weights)))
        };
        // Without vectors even a semantic search is better answered by words than not at all.
        let by_words = || match (parsed.is_some() && has_subject) || model.is_none() {
            true => WordLeg::new(&intent, &scope, weights),
            false => Ok(WordLeg::default()),
        };
        let (by_meaning, by_words) = rayon::join(by_meaning, by_words);
        let by_meaning = by_meaning.transpose().unwrap_or_else(|error| {
            notices.push(format!("Searched by words only: {error}."));
            None
        });
        let ranked = fuse(&by_words?, by_meaning.as_ref(), &intent, &scope, weights);

        if !ranked.iter().any(|(_, hit)| hit.is_strong) {
            notices.push("Nothing matched well; any results are only the nearest.".into());
        }
        let found = match self.request.sort {
            Sort::Relevance => self.in_rank_order(index, ranked)?,
            Sort::Newest | Sort::Oldest => self.best_in_time_order(index, &ranked)?,
        };
        Ok(Found { readings: intent.readings, notices, ..found })
    }

    /// A phrase binds. But a question may quote a title from memory, and should not go unanswered.
    fn allowed_by(
        &self,
        index: &IndexView,
        strict: &Query,
        notices: &mut Vec<String>,
    ) -> Result<Option<SlotSet>> {
        let allowed = self.corpus.indexed_matches(&mut Postings::new(index), strict)?;
        let passes = |slot| index.timeline.entry(slot).passes(self.request.filter);
        let before_quote = self.request.query.split(['"', '“']).next().unwrap_or_default();
        let (cues, _) = Cues::of(before_quote);
        if !cues.contains(Cues::QUESTION) || strict.has_operator() || allowed.iter().any(passes) {
            return Ok(Some(allowed));
        }
        notices.push("No message has the quoted words, so they were not required.".into());
        Ok(None)
    }

    /// Everything is somewhat near in meaning, so only the good matches are put in order.
    fn best_in_time_order(&self, index: &IndexView, ranked: &[Ranked]) -> Result<Found> {
        let best = ranked
            .iter()
            .enumerate()
            .filter(|(rank, (_, hit))| *rank < ALWAYS_LISTED || hit.is_strong);
        let slots = best.map(|(_, (slot, _))| *slot).collect();
        let selection = Selection { timeline: index.timeline.clone(), slots };
        let mut found = self.in_time_order(selection, &[], |_| true)?;
        for hit in &mut found.hits {
            hit.explanation = ranked.iter().find(|it| it.0 == hit.slot).map(|it| it.1);
            hit.matched_by = hit.explanation.iter().flat_map(|it| it.legs()).collect_vec();
        }
        Ok(found)
    }
}
