//! Sums a message up as an [`Entry`].

use prefetch_index::prefetch_index;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::Entry;
use crate::message::{Filter, Flags, Message, RowId, Time};
use crate::text::cues::Cues;

impl Entry {
    /// `searchable` is [`Message::searchable`], which callers have a use for too.
    pub fn of(message: &Message, searchable: &str) -> Self {
        let (cues, words) = Cues::of(searchable);
        Self {
            rowid: message.rowid,
            time: message.sent_at,
            meaning: Self::hash_meaning(&message.meaning()),
            chats: message.chats,
            sender: message.sender,
            fingerprint: Self::fingerprint(message, searchable),
            words: words.try_into().unwrap_or(u16::MAX),
            flags: message.flags | Flags::PRESENT,
            cues,
        }
    }

    pub fn fingerprint(message: &Message, searchable: &str) -> u32 {
        xxh3_64_with_seed(searchable.as_bytes(), xxh3_64(message.guid.as_bytes())) as u32
    }

    pub fn hash_meaning(text: &str) -> u64 {
        if text.is_empty() { 0 } else { xxh3_64(text.as_bytes()) | 1 }
    }

    /// Starts loading it. Every other entry lies across two cache lines.
    #[inline]
    pub fn prefetch(&self) {
        let bytes = bytemuck::bytes_of(self);
        prefetch_index(bytes, 0);
        prefetch_index(bytes, bytes.len() - 1);
    }

    pub fn is_present(&self) -> bool {
        self.flags.contains(Flags::PRESENT)
    }

    #[inline]
    pub fn passes(&self, filter: &Filter) -> bool {
        filter.admits(self.flags, self.time, self.sender, self.chats)
    }

    /// The order of history. ROWIDs only break ties: iCloud hands them out in any order.
    pub fn position(&self) -> (Time, RowId) {
        (self.time, self.rowid)
    }

    /// Without what the ledger adds to it, so as to compare with a fresh [`Entry::of`].
    pub fn as_read(mut self) -> Self {
        self.flags.remove(Flags::COPY);
        self
    }
}
