//! Every number that ranking depends on. docs/ranking.md has what each ingredient is worth.

use jiff::SignedDuration;

/// One scale serves both legs: the best match on a message's own words is worth 1.
#[derive(Clone, Copy, Debug)]
pub struct Weights {
    /// The best match on the words of a message and its neighbours together.
    pub window: f32,
    /// A cosine of 1. Good and poor matches differ by only about 0.4.
    pub cosine: f32,
    /// As a share of that: for meeting each of a query's [`FACETS`], against meeting only one.
    pub balance: f32,
    /// The share of the message just before: a reply leans on it.
    pub previous: f32,
    pub next: f32,
    /// How much more an earlier message counts if it is someone else's question.
    pub answer: f32,
    /// The least share of a bare question's fused score that the reply to it gets.
    pub reply: f32,
    /// Written by the person that the query names.
    pub sender: f32,
    /// In a chat that the query names, or with a person it names, or naming that person.
    pub chat: f32,
    /// Sent in the period that the query names.
    pub date: f32,
    /// Has a number where the query asks how much, or a time where it asks when. A message that
    /// only asks is lowered by as much.
    pub kind: f32,
    /// Against any message that asks: it tells less than one that does not.
    pub question: f32,
    /// For a number, and again for a time: what people look up has particulars.
    pub detail: f32,
    /// Against the cosine with the message before: who raises a matter says most about it.
    pub echo: f32,
    /// For the logarithm of a message's length: "ok" rarely answers anything.
    pub length: f32,
    /// RRF's k. It is small because each leg's first few are much better than its next few.
    pub rrf_k: f32,
    /// What is left of a hit's score for each better hit with the same text.
    pub repeat: f32,
    /// The same for each better hit from its exchange, past the first [`CROWD`].
    pub crowd: f32,
    /// A corrected word, against one that was typed so.
    pub correction: f32,
    /// How many messages the sign bits nominate for a true cosine, in a store of 100,000.
    pub shortlist: usize,
}

impl Default for Weights {
    fn default() -> Self {
        Self {
            window: 6.0,
            cosine: 9.0,
            balance: 0.35,
            previous: 0.5,
            next: 0.3,
            answer: 1.5,
            reply: 0.8,
            sender: 2.0,
            chat: 4.0,
            date: 3.0,
            kind: 1.2,
            question: 0.4,
            detail: 0.25,
            echo: 1.0,
            length: 0.25,
            rrf_k: 3.0,
            repeat: 0.3,
            crowd: 0.6,
            correction: 0.8,
            shortlist: 2000,
        }
    }
}

/// BM25's usual saturation. Its length penalty is mild, since a long message is not a padded one.
pub(super) const K1: f32 = 1.2;
pub(super) const B: f32 = 0.4;

/// Messages further apart than this are not one exchange.
pub(super) const EXCHANGE: SignedDuration = SignedDuration::from_hours(3);

/// So many neighbours on each side, each worth `fade` of the last.
#[derive(Clone, Copy)]
pub(super) struct Spread {
    pub messages: usize,
    pub fade: f32,
}

/// The neighbours that lend a message their meaning.
pub(super) const WINDOW: Spread = Spread { messages: 3, fade: 0.6 };
/// A word is said once in an exchange and then taken as read, so it carries further than meaning.
pub(super) const WORD_WINDOW: Spread = Spread { messages: 5, fade: 0.85 };
pub(super) const WORD_CARRY: f32 = 1.7;
/// The most words of a query whose meanings, within it, are looked for one by one.
pub(super) const FACETS: usize = 8;
/// The cosine of a neighbour that neither supports a match nor speaks against it.
pub(super) const NEUTRAL_COSINE: f32 = 0.2;
/// How much of the best neighbour's lead is made up: "35 front, 33 rear" means little alone.
pub(super) const CATCH_UP: f32 = 0.25;
/// The share of a question's length that counts for its answer, so that "7:30" is not buried.
pub(super) const QUESTION_LENGTH: f32 = 0.5;
/// A question of up to this many words says nothing besides.
pub(super) const BARE_QUESTION: u16 = 12;
/// Length stops counting here.
pub(super) const FULL_LENGTH: u16 = 50;
/// People tell of an event for days afterwards, and only just before it. In days.
pub(super) const DATE_DECAY_AFTER: f32 = 5.0;
pub(super) const DATE_DECAY_BEFORE: f32 = 1.0;

/// The best matches of each leg, which are scored again with [`REACH`] neighbours on each side.
pub(super) const SEEDS: usize = 100;
pub(super) const REACH: usize = 2;
/// How far each leg ranks. It is the same for every page, so that pages never overlap.
pub(super) const DEPTH: usize = 200;
/// The word leg has its full vote once its best window has this share of the query.
pub(super) const FULL_VOTE: f32 = 0.67;
/// Hits from one exchange that are not yet a crowd.
pub(super) const CROWD: usize = 5;
/// Unrelated texts reach about this cosine by chance, and this much more in each tenfold store.
pub(super) const CHANCE_COSINE: (f32, f32) = (0.1, 0.075);
