//! A message among its neighbours: who is near enough to be its context, and how much each counts.
//!
//! Context is put together here, from the links, so no message's words or vector are stored with
//! another's: an edit or a deletion has nothing to follow up.

use super::Weights;
use super::scope::Scope;
use super::weights::{BARE_QUESTION, EXCHANGE, REACH, Spread, WINDOW, WORD_CARRY, WORD_WINDOW};
use crate::index::{Entry, Slot};
use crate::text::cues::Cues;

/// A message, and what the legs make of it alone.
pub(super) struct Member<'a, T> {
    pub slot: Slot,
    pub entry: &'a Entry,
    pub value: T,
}

/// A message and the rest of its exchange, in order of time.
pub(super) struct Window<'a, T> {
    pub own: &'a Member<'a, T>,
    earlier: &'a [Member<'a, T>],
    later: &'a [Member<'a, T>],
}

pub(super) fn is_near(a: &Entry, b: &Entry) -> bool {
    a.time.0.abs_diff(b.time.0) <= EXCHANGE.as_nanos() as u64
}

pub(super) fn only_asks(entry: &Entry) -> bool {
    entry.cues.contains(Cues::QUESTION) && entry.words <= BARE_QUESTION
}

/// What a neighbour's share is for a single word.
pub(super) fn carried(share: f32) -> f32 {
    (share * WORD_CARRY).min(1.0)
}

/// Scores each admitted message within [`REACH`] of `seed`. `measure` is also told whether the
/// message is near enough to one of those to lend it meaning.
/// Hidden messages are left out: what they say must not show in how their neighbours rank.
pub(super) fn around<T, Scored>(
    seed: Slot,
    scope: &Scope<'_>,
    measure: impl Fn(Slot, &Entry, bool) -> T,
    score: impl Fn(Window<'_, T>) -> Scored,
) -> Vec<Scored> {
    let timeline = &scope.index.timeline;
    let entries = timeline.entries();
    let side = |slots: &mut dyn Iterator<Item = Slot>, stretch: &mut Vec<_>| {
        let slots = slots.take(REACH + WORD_WINDOW.messages);
        let slots = slots.take_while(|&it| is_near(&entries[it as usize], &entries[seed as usize]));
        for (between, slot) in slots.filter(|&slot| scope.shows(slot)).enumerate() {
            let (entry, is_close) = (&entries[slot as usize], between < REACH + WINDOW.messages);
            stretch.push(Member { slot, entry, value: measure(slot, entry, is_close) });
        }
    };
    let mut stretch = Vec::with_capacity(2 * (REACH + WORD_WINDOW.messages) + 1);
    side(&mut timeline.before(seed), &mut stretch);
    stretch.reverse();
    let middle = stretch.len();
    side(&mut [seed].into_iter(), &mut stretch);
    side(&mut timeline.after(seed), &mut stretch);
    let near = middle.saturating_sub(REACH)..stretch.len().min(middle + REACH + 1);
    let window =
        |at| Window { own: &stretch[at], earlier: &stretch[..at], later: &stretch[at + 1..] };
    near.map(window).filter(|it| scope.admits(it.own.slot)).map(score).collect()
}

impl<'a, T> Window<'a, T> {
    /// Each neighbour's value, and its share.
    pub fn neighbours(
        &self,
        spread: Spread,
        weights: &Weights,
    ) -> impl Iterator<Item = (&'a T, f32)> {
        let fading = move |first: f32| {
            std::iter::successors(Some(first), move |share| Some(share * spread.fade))
                .take(spread.messages)
        };
        let earlier = self.earlier.iter().rev().zip(fading(weights.previous));
        let earlier = earlier.map(|(it, share)| {
            (&it.value, if self.answers(it.entry) { share * weights.answer } else { share })
        });
        earlier.chain(self.later.iter().map(|it| &it.value).zip(fading(weights.next)))
    }

    pub fn previous(&self) -> Option<&Member<'a, T>> {
        self.earlier.last()
    }

    /// The message just before, if it is someone else's question.
    pub fn question(&self) -> Option<&Member<'_, T>> {
        self.previous().filter(|it| self.answers(it.entry))
    }

    fn answers(&self, earlier: &Entry) -> bool {
        earlier.cues.contains(Cues::QUESTION) && earlier.sender != self.own.entry.sender
    }
}
