//! What speaks for a message apart from its text. Each leg adds this before its cut.

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::Weights;
use super::exchange::{Member, Window, only_asks};
use super::weights::{DATE_DECAY_AFTER, DATE_DECAY_BEFORE, FULL_LENGTH, QUESTION_LENGTH};
use crate::index::{Entry, Slot, SlotSet};
use crate::message::{ChatId, HandleId, Span, Time};
use crate::text::cues::Cues;

/// Past this many decay lengths a date counts for nothing.
const DATE_REACH: f32 = 6.0;
/// In nanoseconds.
const DAY: f32 = 86_400e9;

pub(super) struct Boosts {
    weights: Weights,
    senders: FxHashMap<HandleId, f32>,
    places: Vec<Place>,
    periods: Vec<Period>,
    pub asked: Cues,
    lengths: [f32; FULL_LENGTH as usize + 1],
}

struct Period {
    span: Span,
    /// Outside this it counts for nothing, which is quick to tell.
    reach: Span,
    strength: f32,
}

/// Where a named chat or person is: in some chats, and in the messages that name them.
struct Place {
    chats: FxHashSet<ChatId>,
    mentions: SlotSet,
    strength: f32,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Boost {
    pub sender: f32,
    pub chat: f32,
    pub date: f32,
    pub length: f32,
    pub kind: f32,
    pub echo: f32,
}

impl Boost {
    pub(super) fn total(self) -> f32 {
        self.sender + self.chat + self.date + self.length + self.kind + self.echo
    }
}

impl Boosts {
    pub fn new(weights: &Weights) -> Self {
        Self {
            weights: *weights,
            senders: FxHashMap::default(),
            places: Vec::new(),
            periods: Vec::new(),
            asked: Cues::empty(),
            lengths: std::array::from_fn(|words| weights.length * (words as f32).ln_1p()),
        }
    }

    pub fn favour_senders(&mut self, senders: impl IntoIterator<Item = HandleId>, strength: f32) {
        self.senders.extend(senders.into_iter().map(|sender| (sender, strength)));
    }

    pub fn favour_chats(&mut self, chats: impl Iterator<Item = ChatId>, strength: f32) {
        self.favour_person(chats, Vec::new(), strength);
    }

    pub fn favour_person(
        &mut self,
        chats: impl Iterator<Item = ChatId>,
        mentions: Vec<Slot>,
        strength: f32,
    ) {
        self.places.push(Place {
            chats: chats.collect(),
            mentions: mentions.into_iter().collect(),
            strength,
        });
    }

    pub fn favour_periods(&mut self, periods: impl Iterator<Item = Span>, strength: f32) {
        let shift = |time: Time, days: f32| Time(time.0.saturating_add((days * DAY) as i64));
        self.periods.extend(periods.map(|span| {
            let start = shift(span.start, -DATE_REACH * DATE_DECAY_BEFORE);
            let end = shift(span.end, DATE_REACH * DATE_DECAY_AFTER);
            Period { span, reach: Span { start, end }, strength }
        }));
    }

    /// The most that [`Boosts::named`] can give.
    #[inline]
    pub fn most(&self) -> f32 {
        let if_any = |is_empty: bool, weight: f32| if is_empty { 0.0 } else { weight };
        if_any(self.senders.is_empty(), self.weights.sender)
            + if_any(self.places.is_empty(), self.weights.chat)
            + if_any(self.periods.is_empty(), self.weights.date)
    }

    /// Whether a message with this boost is from the who and of the when that were named.
    pub fn is_all_met(&self, boost: Boost) -> bool {
        (self.periods.is_empty() || boost.date >= self.weights.date)
            && (self.senders.is_empty() || boost.sender > 0.0)
            && (self.places.is_empty() || boost.chat > 0.0)
    }

    pub fn length(&self, words: u16) -> f32 {
        self.lengths[usize::from(words.min(FULL_LENGTH))]
    }

    /// The part of [`Boosts::of`] that comes from what the query named.
    #[inline(always)]
    pub fn named(&self, slot: Slot, entry: &Entry) -> Boost {
        let is_there =
            |place: &&Place| place.chats.contains(&entry.chats[0]) || place.mentions.contains(slot);
        let presence: f32 = self.places.iter().filter(is_there).map(|place| place.strength).sum();
        Boost {
            sender: self.weights.sender * self.senders.get(&entry.sender).unwrap_or(&0.0),
            chat: self.weights.chat * presence.min(1.0),
            date: self.weights.date * self.nearness(entry.time),
            ..Boost::default()
        }
    }

    /// `likeness` is the message's cosine with the one before it.
    pub fn of<T>(&self, window: &Window<'_, T>, likeness: f32) -> Boost {
        let Member { slot, entry, .. } = *window.own;
        let Weights { kind, question, detail, echo, .. } = self.weights;
        let has = |cues| f32::from(entry.cues.intersects(cues));
        let asked = window.question().map_or(0.0, |it| f32::from(it.entry.words) * QUESTION_LENGTH);
        let named = self.named(slot, entry);
        Boost {
            // An answer says "he" where its question gave the name.
            chat: window
                .question()
                .map_or(0.0, |it| self.named(it.slot, it.entry).chat)
                .max(named.chat),
            length: self.length(entry.words.saturating_add(asked as u16)),
            kind: kind * (has(self.asked) - f32::from(only_asks(entry)))
                + detail * (has(Cues::NUMBER) + has(Cues::TIME))
                - question * has(Cues::QUESTION),
            echo: -echo * likeness,
            ..named
        }
    }

    /// 1 within a named period, and less with each day outside it.
    #[inline]
    fn nearness(&self, time: Time) -> f32 {
        let days = |later: Time, earlier: Time| later.0.saturating_sub(earlier.0) as f32 / DAY;
        let near = self.periods.iter().filter(|period| period.reach.contains(time));
        let nearness = near.map(|Period { span, strength, .. }| {
            let early = days(span.start, time) / DATE_DECAY_BEFORE;
            let late = days(time, span.end) / DATE_DECAY_AFTER;
            strength * (-early.max(late).max(0.0)).exp()
        });
        nearness.fold(0.0, f32::max)
    }
}
