//! What is kept on disk: a ledger of messages, their terms and their vectors, in generations.
//!
//! It never sees chat.db, and holds no text, no name, and nothing of one message in another's
//! record. It is a cache, so nothing is synced: a writer checks it whole before trusting it.

mod directory;
mod entry;
mod folder;
mod generation;
mod keyword;
mod keyword_writer;
mod ledger;
mod order;
mod records;
#[path = "../../index-schema/mod.rs"]
mod schema;
mod signs;
mod slots;
mod timeline;
mod tokenizers;
mod vectors;

pub use folder::{Folder, WriterLock, create_private_folder, private_file};
pub use generation::{Change, Generation, Snapshot};
pub use keyword::Keywords;
pub use ledger::{Ledger, Tally};
pub use schema::{Entry, FORMAT_VERSION, Slot};
pub use signs::Probe;
pub use slots::SlotSet;
pub use timeline::Timeline;
pub use vectors::{Quantized, VectorSpace, Vectors};

use std::io;

#[derive(Debug, thiserror::Error)]
pub enum IndexError {
    /// Rebuilding cures it.
    #[error("the index is damaged ({0})")]
    Damaged(String),
    /// Rebuilding would not.
    #[error(
        "cannot write the index: {0}; free some disk space, or point \
         APPLE_MESSAGES_INDEX_DIR at a folder that can be written"
    )]
    Unwritable(String),
}

impl From<io::Error> for IndexError {
    fn from(error: io::Error) -> Self {
        use io::ErrorKind::*;
        match error.kind() {
            NotFound | UnexpectedEof | InvalidData => Self::Damaged(error.to_string()),
            _ => Self::Unwritable(error.to_string()),
        }
    }
}

impl From<tantivy::TantivyError> for IndexError {
    fn from(error: tantivy::TantivyError) -> Self {
        use tantivy::TantivyError::*;
        match error {
            IoError(error) => io::Error::new(error.kind(), error.to_string()).into(),
            OpenWriteError(_) | LockFailure(..) | ErrorInThread(_) | SystemError(_) => {
                Self::Unwritable(error.to_string())
            }
            _ => Self::Damaged(error.to_string()),
        }
    }
}
