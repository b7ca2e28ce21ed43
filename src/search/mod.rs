//! Finds, orders and counts messages. The index only nominates them: what is returned is read
//! back from chat.db, and dropped unless it is still what the index took it for.

mod boolean;
mod boosts;
mod browse;
mod context;
mod corpus;
mod exchange;
mod fusion;
mod hits;
mod hybrid;
mod intent;
mod meaning_leg;
mod modes;
mod people;
mod postings;
mod request;
mod scope;
mod shortlist;
mod spelling;
mod top;
mod weights;
mod word_leg;

pub use browse::{Activity, Direction, Position, activity_by, page};
pub use context::surroundings;
pub use corpus::{Corpus, Selection};
pub use fusion::{Explanation, LegScore};
pub use intent::Reading;
pub use modes::search;
pub use request::{Cursor, Found, Hit, Mode, Request, Sort};
pub use weights::Weights;

use crate::chatdb::StoreError;
use crate::index::IndexError;
use crate::text::query::SyntaxError;

#[derive(Debug, thiserror::Error)]
pub enum SearchError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Index(#[from] IndexError),
    #[error(transparent)]
    Syntax(#[from] SyntaxError),
}

type Result<T> = std::result::Result<T, SearchError>;
