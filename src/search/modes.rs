//! Chooses how a search is answered, and answers those that need no model.

use itertools::Itertools;

use super::postings::Postings;
use super::scope::Scope;
use super::{
    Corpus, Cursor, Explanation, Found, LegScore, Mode, Request, Result, Selection, Sort, spelling,
    word_leg,
};
use crate::sync::IndexView;
use crate::text::query::{self, Parsed, Query};
use crate::text::{Needle, english, fold, terms};

/// More words than this are not checked for spelling.
const MAX_SUGGESTIONS: usize = 8;

pub fn search(corpus: &mut Corpus<'_>, request: &Request<'_>) -> Result<Found> {
    if let (Some(Cursor::Skip { generation, slots, .. }), Some(index)) =
        (request.cursor, &mut corpus.index)
        && index.progress.generation == generation
    {
        index.timeline = index.timeline.clone().truncated(slots);
    }
    let search = Search { corpus, request };
    let parsed = match request.mode {
        Mode::Exact => return search.exact(),
        Mode::Semantic => None,
        Mode::Keyword | Mode::Hybrid => match query::parse(request.query)? {
            None => return search.exact(),
            parsed => parsed,
        },
    };
    // Pages that began before there was an index go on in the same order.
    let began_unranked =
        request.sort == Sort::Relevance && matches!(request.cursor, Some(Cursor::After(_)));
    match (search.corpus.index.as_ref().filter(|_| !began_unranked), parsed) {
        (Some(index), Some(parsed)) if request.mode == Mode::Keyword => {
            search.keyword(index, &parsed)
        }
        // Its stages each use the pool, and one hand-over to that is quicker than several.
        (Some(index), parsed) => rayon::scope(|_| search.fused(index, parsed)),
        (None, parsed) => search.unindexed(parsed),
    }
}

pub(super) struct Search<'a> {
    pub corpus: &'a Corpus<'a>,
    pub request: &'a Request<'a>,
}

impl Search<'_> {
    fn exact(&self) -> Result<Found> {
        let needle = Needle::new(self.request.query);
        let candidates = self.corpus.holding(&needle, self.request.wants_context)?;
        self.in_time_order(candidates, &["exact"], |message| needle.is_in(&message.searchable()))
    }

    fn keyword(&self, index: &IndexView, parsed: &Parsed) -> Result<Found> {
        let postings = &mut Postings::new(index);
        let slots = self.corpus.indexed_matches(postings, &parsed.query)?;
        let scope = Scope { index, filter: self.request.filter, allowed: None };
        let mut found = if self.request.sort == Sort::Relevance {
            // Spare ones stand in for hits that turn out to have changed.
            let depth = self.skipped().saturating_add(2 * self.request.limit + 1);
            let ranked =
                word_leg::rank_matches(parsed.query.wanted(), postings, &slots, &scope, depth)?;
            let ranked = (1..).zip(ranked).map(|(rank, (slot, score))| {
                let keyword = Some(LegScore { rank, own: score, context: 0.0 });
                (slot, Explanation { score, keyword, ..Explanation::default() })
            });
            self.in_rank_order(index, ranked.collect())?
        } else {
            let timeline = index.timeline.clone();
            self.in_time_order(Selection { timeline, slots }, &["keyword"], |_| true)?
        };
        if found.hits.is_empty() {
            let folded = fold(&parsed.prose);
            for word in
                terms::words(&folded).map(|word| &folded[word]).unique().take(MAX_SUGGESTIONS)
            {
                let correction = spelling::correct(&scope, word)?.filter(|it| it.replaces);
                found.notices.extend(
                    correction
                        .map(|it| format!("No message has {word:?}; did you mean {:?}?", it.word)),
                );
            }
        }
        Ok(found)
    }

    /// With no index there is nothing to rank by, so every word of substance is required.
    fn unindexed(&self, parsed: Option<Parsed>) -> Result<Found> {
        let query = match parsed {
            Some(parsed) if self.request.mode == Mode::Keyword => parsed.query,
            parsed => {
                let folded = fold(parsed.as_ref().map_or(self.request.query, |it| &it.prose));
                let is_grammar = |chunk: &&str| {
                    terms::words(chunk).all(|word| english::is_stop_word(&chunk[word]))
                };
                let mut words = folded.split_whitespace().filter(|chunk| !is_grammar(chunk));
                let words = query::parse(&words.join(" "))?.map(|it| it.query).into_iter();
                match words.chain(parsed.and_then(|it| it.query.strict_part())).collect_vec() {
                    parts if parts.is_empty() => return self.exact(),
                    parts => Query::All(parts),
                }
            }
        };
        self.in_time_order(self.corpus.matching(&query)?, &["keyword"], |_| true)
    }
}
