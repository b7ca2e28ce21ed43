//! Finds the people and chats that a question names, and what part each plays in it.

use std::ops::Range;

use itertools::Itertools;

use super::intent::Word;
use crate::contacts::{Conversation, Directory, Person, PersonId};
use crate::embed::Engine;
use crate::text::english;

const LONGEST_NAME: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Role {
    /// "what did Ana say", "Ana's address".
    Subject,
    /// "dinner with Ana", "what did I tell Ana".
    Company,
    /// "a present for Ana", which she is the last to hear of.
    Topic,
}

pub(super) struct Named {
    /// Of the question's words.
    pub words: Range<usize>,
    /// Everyone who goes by that name.
    pub people: Vec<PersonId>,
    pub role: Role,
    /// If not, it may well be just a word, and is searched for as one too.
    pub is_certain: bool,
}

pub(super) fn find_people(
    words: &[Word],
    directory: &Directory,
    is_visible: &dyn Fn(&Person) -> bool,
    engine: Option<&dyn Engine>,
) -> Vec<Named> {
    let mut found: Vec<Named> = Vec::new();
    let mut start = 0;
    while start < words.len() {
        let mut people = directory.called(&words[start].text).to_vec();
        people.retain(|&id| is_visible(&directory.people[id]));
        let mut end = start + 1;
        for word in words[end..].iter().take(LONGEST_NAME - 1) {
            let also = |id: &PersonId| directory.called(&word.text).contains(id);
            if !people.iter().any(also) {
                break;
            }
            people.retain(also);
            end += 1;
        }
        let around = Surroundings { words, name: start..end };
        if !people.is_empty()
            && let Some(is_certain) = around.certainty(engine)
        {
            let has_subject = found.iter().any(|it| it.role == Role::Subject);
            let joins_last = found.last().filter(|last| around.is_joined_to(last));
            let role = joins_last.map_or_else(|| around.role(has_subject), |last| last.role);
            found.push(Named { words: start..end, people, role, is_certain });
        }
        start = end;
    }
    found
}

struct Surroundings<'a> {
    words: &'a [Word],
    name: Range<usize>,
}

impl Surroundings<'_> {
    fn before(&self) -> &str {
        let index = self.name.start.checked_sub(1);
        index.map_or("", |index| &self.words[index].text)
    }

    fn after(&self) -> &str {
        self.words.get(self.name.end).map_or("", |word| &word.text)
    }

    fn is_joined_to(&self, other: &Named) -> bool {
        other.words.end + 1 == self.name.start && matches!(self.before(), "and" | "or")
    }

    /// `None` if these words are no name here: "did the bill arrive".
    fn certainty(&self, engine: Option<&dyn Engine>) -> Option<bool> {
        let name = &self.words[self.name.clone()];
        let (first, last) = (&name[0], &name[name.len() - 1]);
        let (before, after) = (self.before(), self.after());
        let is_grammar = english::is_stop_word(&first.text);
        let is_word = is_grammar || english::is_word_and_name(&first.text);
        // People seldom type capitals, and phones add one to whatever comes first.
        let looks_like_name = (first.is_capitalised && self.name.start > 0)
            || (!is_word && engine.is_some_and(|it| it.is_name(&first.text)));
        // "Will" may be a name, but the "the" of a card called "The Bakery" is not.
        let is_only_grammar = is_grammar && !english::is_word_and_name(&first.text);
        let is_noun = english::is_determiner(before) && is_word && name.len() == 1;
        if first.is_date || is_only_grammar || is_noun {
            return None;
        }
        let speaks = english::is_speech(after) || matches!(before, "did" | "does" | "has" | "from");
        let is_addressed = english::is_speech(before) || before == "with";
        if name.len() > 1 || looks_like_name || last.is_possessive || speaks || is_addressed {
            // "my dentist" names a card, but the messages may just as well say "dentist".
            return Some(!english::is_determiner(before) || english::is_speech(after));
        }
        // "bill has my keys" and "will proposed", but not "will you" or "the gas bill".
        let opens = self.name.start == 0
            && !after.is_empty()
            && !(is_grammar && english::is_stop_word(after));
        // "how much do I owe will": a verb would have more after it.
        let closes = is_grammar && after.is_empty() && !english::is_stop_word(before);
        (!is_word || opens || closes).then_some(false)
    }

    fn role(&self, has_subject: bool) -> Role {
        let earlier = &self.words[..self.name.start];
        let is_mine = earlier.iter().any(|word| matches!(&word.text[..], "i" | "we"));
        match self.before() {
            "for" | "about" => Role::Topic,
            "from" | "did" | "does" | "has" => Role::Subject,
            "with" | "to" => Role::Company,
            // "who is bringing Noor".
            verb if verb.ends_with("ing") || verb.ends_with("ed") => Role::Company,
            _ if has_subject || is_mine => Role::Company,
            _ => Role::Subject,
        }
    }
}

/// The groups whose title stands in the question, each with the words that say it.
pub(super) fn find_chats<'a>(
    words: &[Word],
    conversations: impl Iterator<Item = &'a Conversation>,
) -> Vec<(&'a Conversation, Range<usize>)> {
    let is_plain = |word: &&String| word.starts_with(char::is_alphanumeric);
    let found = conversations.filter_map(|conversation| {
        let title = conversation.title_words.iter().filter(is_plain);
        let title = title.skip_while(|word| *word == "the").collect_vec();
        let says_it = |run: &[Word]| run.iter().map(|word| &word.text).eq(title.iter().copied());
        let start = words.windows(title.len().max(1)).position(says_it)?;
        let is_all_grammar = title.iter().all(|word| english::is_stop_word(word));
        (!is_all_grammar).then_some((conversation, start..start + title.len()))
    });
    found.collect()
}
