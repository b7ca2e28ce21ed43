//! Corrects a word by the words that the user's own messages have.

use std::cmp::Reverse;

use itertools::Itertools;

use super::Result;
use super::scope::Scope;
use crate::text::query::Atom;

/// Shorter words have too many neighbours to guess among.
const ONE_EDIT_FROM: usize = 4;
const TWO_EDITS_FROM: usize = 7;
const LONGEST: usize = 30;

/// In ten years somebody has made the same mistake. A word of this length, in fewer messages than
/// this, is doubted if a slip would make it of one that is so many times as common.
const DOUBTED_FROM: usize = 6;
const DOUBTED_BELOW: usize = 20;
const OUTNUMBERED: usize = 5;
/// How many uses of a word weigh as much as its being only a slip away.
const SLIP: u64 = 400;

pub(super) struct Correction {
    pub word: String,
    /// No message has the word as it was typed.
    pub replaces: bool,
}

/// Hidden messages count for nothing, or their words could be guessed one by one.
pub(super) fn correct(scope: &Scope<'_>, word: &str) -> Result<Option<Correction>> {
    let keywords = &scope.index.snapshot.keywords;
    let uses = |word: &str, most| keywords.count(&Atom::word(word), most, |slot| scope.shows(slot));
    let length = word.chars().count();
    let is_correctable =
        (ONE_EDIT_FROM..=LONGEST).contains(&length) && word.chars().all(char::is_alphabetic);
    // An index that is behind may still have the words of a message that was just unsent.
    if !is_correctable || !scope.index.is_current || scope.index.progress.is_doubtful {
        return Ok(None);
    }
    let as_typed = uses(word, DOUBTED_BELOW)?;
    let most_edits = match (as_typed, length) {
        (0, TWO_EDITS_FROM..) => 2,
        (0, _) | (..DOUBTED_BELOW, DOUBTED_FROM..) => 1,
        _ => 0,
    };
    let (replaces, needed) = (as_typed == 0, (OUTNUMBERED * as_typed).max(1));
    for edits in 1..=most_edits {
        let similar = keywords.words_like(word, edits)?.into_iter().filter_map(|(like, count)| {
            let is_slip = is_slip(word, &like);
            let likelihood = u64::from(count) * if is_slip { SLIP } else { 1 };
            // Of a stem and a word with that stem, the word is the longer and the one to show.
            (is_slip || replaces).then_some((Reverse((likelihood, like.len())), like))
        });
        for (_, word) in similar.sorted() {
            if uses(&word, needed)? == needed {
                return Ok(Some(Correction { word, replaces }));
            }
        }
    }
    Ok(None)
}

/// People leave letters out, swap them and double them far more often than they add a wrong one.
fn is_slip(typed: &str, meant: &str) -> bool {
    let mut letters = meant.chars().sorted();
    typed.chars().sorted().all(|letter| letters.contains(&letter))
        || typed.chars().dedup().eq(meant.chars().dedup())
}
