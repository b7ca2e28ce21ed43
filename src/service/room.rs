//! Keeps one item of a result small, whatever a message or a group holds.

use serde::Serialize;

use super::paging::json;

/// An allowance in bytes of JSON, which strings and lists draw on in turn.
pub(super) struct Room {
    left: usize,
    /// Whether anything had to be left out.
    pub is_exceeded: bool,
}

impl Room {
    pub fn new(bytes: usize) -> Self {
        Self { left: bytes, is_exceeded: false }
    }

    pub fn widen(&mut self, bytes: usize) {
        self.left += bytes;
    }

    /// As much of `text` as fits.
    pub fn text(&mut self, mut text: String) -> String {
        let end = text.char_indices().find(|&(_, c)| !self.take(escaped_len(c)));
        text.truncate(end.map_or(text.len(), |(at, _)| at));
        text
    }

    /// As [`Room::text`], and `None` in place of an empty one.
    pub fn optional(&mut self, text: Option<String>) -> Option<String> {
        Some(self.text(text?)).filter(|text| !text.is_empty())
    }

    /// Those of `items` that fit whole.
    pub fn items<T: Serialize>(&mut self, items: impl IntoIterator<Item = T>) -> Vec<T> {
        items.into_iter().filter(|item| self.take(json(item).len() + 1)).collect()
    }

    fn take(&mut self, bytes: usize) -> bool {
        let left = self.left.checked_sub(bytes);
        self.left = left.unwrap_or(self.left);
        self.is_exceeded |= left.is_none();
        left.is_some()
    }
}

fn escaped_len(c: char) -> usize {
    match c {
        '"' | '\\' | '\n' | '\r' | '\t' => 2,
        '\0'..' ' => "\\u0000".len(),
        _ => c.len_utf8(),
    }
}
