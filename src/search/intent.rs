//! Reads a question: which words are its subject, and which say who, where and when.

use std::ops::Range;

use itertools::Itertools;
use jiff::ZonedDateTime;
use schemars::JsonSchema;
use serde::Serialize;

use super::boosts::Boosts;
use super::people::{Named, Role, find_chats, find_people};
use super::scope::Scope;
use super::{Request, Result, spelling};
use crate::embed::Engine;
use crate::index::Keywords;
use crate::message::{HandleId, Span, Time};
use crate::text::cues::Cues;
use crate::text::query::Atom;
use crate::text::{dates, english, fold_with_offsets, terms};

/// More than any question has; a pasted page is searched by its opening.
const MAX_TERMS: usize = 32;
/// The weight of a word that probably says when, where or how, and not what.
const ASIDE: f32 = 0.3;

/// How part of a request was understood.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Reading {
    /// As typed.
    pub text: String,
    /// What it was taken for: a filter's name, `from`, `with`, `about`, `chat`, `date`, `spelling`.
    pub role: &'static str,
    pub value: String,
}

pub(super) struct Word {
    /// Folded.
    pub text: String,
    /// In the question as typed, with any `'s`.
    range: Range<usize>,
    pub is_capitalised: bool,
    pub is_possessive: bool,
    pub is_date: bool,
    weight: f32,
    /// What the model reads in its place.
    stand_in: Option<String>,
}

/// Something to look for, in any of its forms.
pub(super) struct Term {
    pub forms: Vec<Atom>,
    pub weight: f32,
}

/// What a question is about, which decides what counts as a good match.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Subject {
    /// "what did Ana say yesterday" has only a who and a when.
    None,
    /// The model knows none of its words, so what it finds near them means nothing.
    Gibberish,
    Words,
}

pub(super) struct Intent {
    pub subject: Subject,
    pub terms: Vec<Term>,
    /// The question for the model.
    pub meaning: String,
    /// Where in `meaning` the words of its subject are.
    pub facets: Vec<Range<usize>>,
    pub boosts: Boosts,
    pub readings: Vec<Reading>,
}

impl Intent {
    pub fn read(
        question: &str,
        request: &Request<'_>,
        scope: &Scope<'_>,
        engine: Option<&dyn Engine>,
    ) -> Result<Self> {
        let mut reader = Reader {
            question,
            request,
            words: split(question),
            intent: Self {
                subject: Subject::Words,
                terms: Vec::new(),
                meaning: String::new(),
                facets: Vec::new(),
                boosts: Boosts::new(request.weights),
                readings: Vec::new(),
            },
        };
        reader.intent.boosts.asked =
            Cues::asked_for(&reader.words.iter().map(|it| &it.text[..]).collect_vec());
        reader.read_dates(request.now);
        reader.read_chats();
        let people = find_people(&reader.words, request.directory, request.is_visible, engine);
        reader.read_me(&people);
        for named in &people {
            reader.read_person(named, people.len(), &scope.index.snapshot.keywords)?;
        }
        reader.read_terms(scope, engine)?;
        reader.intent.subject = reader.subject(engine);
        reader.paraphrase();
        Ok(reader.intent)
    }
}

fn split(question: &str) -> Vec<Word> {
    let (folded, offsets) = fold_with_offsets(question);
    let words = terms::words(&folded).map(|word| {
        let is_possessive = folded[word.end..].starts_with("'s");
        let range = offsets[word.start]..offsets[word.end + if is_possessive { 2 } else { 0 }];
        let text = terms::spelling(&folded[word]).into_owned();
        Word {
            is_capitalised: question[range.clone()].starts_with(char::is_uppercase),
            weight: if english::is_stop_word(&text) { 0.0 } else { 1.0 },
            text,
            range,
            is_possessive,
            is_date: false,
            stand_in: None,
        }
    });
    words.collect()
}

struct Reader<'a> {
    question: &'a str,
    request: &'a Request<'a>,
    words: Vec<Word>,
    intent: Intent,
}

impl Reader<'_> {
    fn note(&mut self, range: Range<usize>, role: &'static str, value: String) {
        let text = self.question[range].to_owned();
        self.intent.readings.push(Reading { text, role, value });
    }

    fn span_of(&self, words: &Range<usize>) -> Range<usize> {
        self.words[words.start].range.start..self.words[words.end - 1].range.end
    }

    fn read_dates(&mut self, now: &ZonedDateTime) {
        let mentions = dates::find(self.question, now);
        let weekday = mentions.is_empty().then(|| self.weekday_sent(now)).flatten();
        for mention in mentions.into_iter().chain(weekday) {
            // "in January" says when it was sent; "the January pick" may well say what.
            let is_within = |it: &&mut Word| mention.range.contains(&it.range.start);
            let mut words = self.words.iter_mut().filter(is_within).collect_vec();
            let is_certain = words.len() > 1 || words.iter().any(|it| it.text.ends_with("day"));
            for word in &mut words {
                word.is_date = true;
                if is_certain {
                    (word.weight, word.stand_in) = (word.weight * ASIDE, Some(String::new()));
                }
            }
            let spans = mention.periods.iter().map(|period| Span {
                start: Time::from(period.start.timestamp()),
                end: Time::from(period.end.timestamp()),
            });
            self.intent.boosts.favour_periods(spans, if is_certain { 1.0 } else { 0.5 });
            let latest = &mention.periods[0];
            let [start, end] = [&latest.start, &latest.end].map(|it| it.strftime("%F %R"));
            let others = if mention.periods.len() > 1 { ", or an earlier year" } else { "" };
            self.note(mention.range, "date", format!("{start} to {end}{others}"));
        }
    }

    /// "dinner on Sunday" says what; "what did Ben text on Sunday" says when.
    fn weekday_sent(&self, now: &ZonedDateTime) -> Option<dates::Mention> {
        let speech = self.words.iter().position(|word| english::is_speech(&word.text))?;
        let rest = self.words[speech..].iter().take_while(|word| word.text != "about");
        let (on, day) =
            rest.tuple_windows().find(|(on, day)| on.text == "on" && day.text.ends_with("day"))?;
        let periods = vec![dates::parse(&day.text, now).ok()?];
        Some(dates::Mention { range: on.range.start..day.range.end, periods })
    }

    fn read_chats(&mut self) {
        let conversations = self.request.directory.conversations.iter();
        let visible = conversations.filter(|it| (self.request.is_visible_chat)(it));
        for (conversation, words) in find_chats(&self.words, visible) {
            // "the ski trip chat" says where; "ski trip" may as well say what.
            let after = self.words.get(words.end).map(|word| &word.text[..]);
            let is_certain = matches!(after, Some("chat" | "group" | "thread" | "gc"));
            let strength = if is_certain || words.len() > 1 { 1.0 } else { 0.5 };
            self.intent.boosts.favour_chats(conversation.chats.iter().copied(), strength);
            if words.len() > 1 {
                self.words[words.clone()].iter_mut().for_each(|word| word.weight *= ASIDE);
            }
            if is_certain {
                let said = self.words[words.start..].iter_mut().enumerate();
                let is_said = |(n, it): &(usize, &mut Word)| *n <= words.len() || it.text == "chat";
                for (_, word) in said.take_while(is_said) {
                    (word.weight, word.stand_in) = (0.0, Some(String::new()));
                }
            }
            self.note(self.span_of(&words), "chat", conversation.title.clone().unwrap_or_default());
        }
    }

    /// "what did I tell Ben" asks for the user's own words; "where do I park" does not.
    fn read_me(&mut self, people: &[Named]) {
        let is_mine = |at: &usize| {
            let word = |at: Option<usize>| Some(&self.words.get(at?)?.text[..]);
            let is_past = matches!(word(at.checked_sub(1)), Some("did" | "have"));
            self.words[*at].text == "i"
                && (is_past || word(Some(at + 1)).is_some_and(english::is_speech))
        };
        let has_subject = people.iter().any(|named| named.role == Role::Subject);
        if let Some(at) = (0..self.words.len()).find(is_mine).filter(|_| !has_subject) {
            let speaks = self.words.get(at + 1).is_some_and(|it| english::is_speech(&it.text));
            self.intent.boosts.favour_senders([HandleId::ME], if speaks { 1.0 } else { 0.5 });
            self.note(self.words[at].range.clone(), "from", "me".into());
        }
    }

    fn read_person(&mut self, named: &Named, of: usize, keywords: &Keywords) -> Result<()> {
        let directory = self.request.directory;
        let people = named.people.iter().map(|&id| &directory.people[id]);
        let handles = people.clone().flat_map(|it| it.handles.iter().copied()).collect_vec();
        let strength = if named.is_certain { 1.0 } else { 0.5 };
        let boosts = &mut self.intent.boosts;
        if named.role == Role::Subject {
            boosts.favour_senders(handles.iter().copied(), strength);
        }
        let presence = strength / of as f32 * if named.role == Role::Topic { 0.5 } else { 1.0 };
        let chats = directory.conversations_with(&handles).flat_map(|it| &it.chats).copied();
        let mut mentions = Vec::new();
        let name = &self.words[named.words.start].text;
        // Most messages that say "bill" are not about Bill.
        let is_possessive = self.words[named.words.end - 1].is_possessive;
        if named.role == Role::Topic || is_possessive || !english::is_word_and_name(name) {
            keywords.each_posting(&Atom::word(name), |slot, _| mentions.push(slot))?;
        }
        boosts.favour_person(chats, mentions, presence);

        let role = match named.role {
            Role::Subject => "from",
            Role::Company => "with",
            Role::Topic => "about",
        };
        let names = people.map(|person| person.label()).take(5).join(" or ");
        self.note(self.span_of(&named.words), role, names);
        if named.is_certain && named.role != Role::Topic {
            // People write of themselves in the first person, and to each other in the second.
            let words = &mut self.words[named.words.clone()];
            let stand_in = match (named.role, words[words.len() - 1].is_possessive) {
                (Role::Subject, false) => "I",
                (Role::Subject, true) => "my",
                (_, false) => "you",
                (_, true) => "your",
            };
            for (word, stand_in) in words.iter_mut().zip([stand_in].into_iter().chain([""; 4])) {
                (word.weight, word.stand_in) = (0.0, Some(stand_in.into()));
            }
        }
        Ok(())
    }

    fn read_terms(&mut self, scope: &Scope<'_>, engine: Option<&dyn Engine>) -> Result<()> {
        for word in self.words.iter_mut().filter(|word| english::is_speech(&word.text)) {
            word.weight *= ASIDE;
        }
        // "to be or not to be", or a name alone: there is nothing else to look for.
        if self.words.iter().all(|word| word.weight == 0.0) {
            self.words.iter_mut().for_each(|word| word.weight = 1.0);
        }
        let wanted = self.words.iter().positions(|word| word.weight > 0.0);
        let wanted = wanted.unique_by(|&at| Atom::word(&self.words[at].text));
        for at in wanted.take(MAX_TERMS).collect_vec() {
            let word = &self.words[at];
            let mut term = Term { forms: self.forms(at), weight: word.weight };
            let is_known = word.stand_in.is_some() || engine.is_some_and(|it| it.knows(&word.text));
            if !is_known
                && self.request.weights.correction > 0.0
                && !matches!(term.forms[0], Atom::Prefix(_))
                && let Some(correction) = spelling::correct(scope, &word.text)?
            {
                term.forms.push(Atom::word(&correction.word));
                self.note(word.range.clone(), "spelling", correction.word.clone());
                if correction.replaces {
                    term.weight *= self.request.weights.correction;
                    self.words[at].stand_in = Some(correction.word);
                }
            }
            self.intent.terms.push(term);
        }
        let phones = terms::phone_numbers(self.question).filter_map(|it| it.terms().last());
        let phones = phones.map(|term| Term { forms: vec![Atom::Term(term)], weight: 1.0 });
        self.intent.terms.extend(phones.take(MAX_TERMS));
        Ok(())
    }

    fn forms(&self, at: usize) -> Vec<Atom> {
        let word = &self.words[at];
        let rest = &self.question[word.range.end..];
        if rest.starts_with('*') {
            return vec![Atom::Prefix(word.text.clone())];
        }
        let next = self.words.get(at + 1).filter(|_| rest.starts_with(['-', ' ']));
        let joined =
            next.filter(|next| next.weight > 0.0).map(|it| [&word.text[..], &it.text].concat());
        let forms = english::irregular_forms(&word.text)
            .map(Atom::word)
            .chain(joined.as_deref().map(Atom::word));
        [Atom::word(&word.text)].into_iter().chain(forms).unique().collect()
    }

    fn subject(&self, engine: Option<&dyn Engine>) -> Subject {
        let words = self
            .words
            .iter()
            .filter(|it| {
                it.weight > 0.0
                    && !(it.is_date && it.weight <= ASIDE)
                    && !english::is_speech(&it.text)
            })
            .collect_vec();
        let is_known = |word: &&Word| {
            let spelling = word.stand_in.as_ref().unwrap_or(&word.text);
            engine.is_some_and(|it| it.knows(spelling) || it.knows(&terms::stem(spelling)))
        };
        match words.iter().any(is_known) {
            true => Subject::Words,
            false if words.is_empty() && self.intent.boosts.most() > 0.0 => Subject::None,
            false => Subject::Gibberish,
        }
    }

    /// The question with each word's stand-in; as it was, if that would leave no subject.
    fn paraphrase(&mut self) {
        let Intent { meaning, facets, readings, .. } = &mut self.intent;
        let is_subject =
            |it: &Word| it.weight > 0.0 && it.stand_in.as_deref().is_none_or(|it| it.len() > 4);
        let mut copied = 0;
        if self.words.iter().any(is_subject) || readings.iter().any(|it| it.role == "spelling") {
            for word in &self.words {
                let Some(between) = self.question.get(copied..word.range.start) else { continue };
                *meaning += between;
                let start = meaning.len();
                *meaning += word.stand_in.as_deref().unwrap_or(&self.question[word.range.clone()]);
                facets.extend((word.weight > ASIDE).then_some(start..meaning.len()));
                copied = word.range.end;
            }
        }
        *meaning += &self.question[copied..];
    }
}
