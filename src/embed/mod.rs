//! Turns text into vectors, on this machine. Only `download` ever uses the network.

mod builtin;
mod catalogue;
mod download;
mod model;

pub use download::tls;
pub use model::{Model, ModelChoice};

use std::ops::Range;
use std::path::PathBuf;

/// Longer messages are embedded by their opening.
const MAX_TOKENS: usize = 256;
/// Small enough for a batch's activations to stay in cache, and to take about 20 ms.
const TOKENS_PER_BATCH: usize = 384;

#[derive(Clone, Debug, thiserror::Error)]
pub enum ModelError {
    #[error("the embedding model is still downloading")]
    Downloading,
    #[error(
        "could not download {url}: {reason}. It is retried by itself; without a network, run \
         `chatdex fetch-model` elsewhere and copy its folder to APPLE_MESSAGES_MODEL_DIR"
    )]
    Download { url: String, reason: String },
    #[error("cannot use {path}: {reason}")]
    File { path: PathBuf, reason: String },
    #[error(
        "fastembed's models need ONNX Runtime: set ORT_DYLIB_PATH to its library ({0}), \
         or unset APPLE_MESSAGES_MODEL for the built-in model"
    )]
    NoRuntime(String),
    #[error("the embedding model failed: {0}")]
    Inference(String),
}

impl ModelError {
    fn inference(error: impl std::fmt::Display) -> Self {
        Self::Inference(error.to_string())
    }
}

pub struct Embedded {
    pub whole: Vec<f32>,
    /// What each part means within the whole; none if the engine gives only pooled vectors.
    pub parts: Vec<Vec<f32>>,
}

/// A loaded model. Its vectors have length 1.
pub trait Engine: Send + Sync {
    /// Embeds on the calling thread's core, in batches of like length.
    fn embed(&self, messages: &[&str]) -> Result<Vec<Vec<f32>>, ModelError>;

    /// `parts` are byte ranges of `query`.
    fn embed_query(&self, query: &str, parts: &[Range<usize>]) -> Result<Embedded, ModelError>;

    /// Whether `word` is in the model's vocabulary, and so probably not a typing error.
    fn knows(&self, word: &str) -> bool;

    /// Whether a word on a contact's card is a name, as "marcus" is and "pizza" is not.
    fn is_name(&self, word: &str) -> bool {
        !self.knows(word)
    }
}

/// Runs `embed` on batches of indexes into `lengths`, and returns the vectors in input order.
/// Sorting by length first leaves next to no padding, which is most of the speed.
fn in_batches(
    lengths: &[usize],
    mut embed: impl FnMut(&[usize]) -> Result<Vec<Vec<f32>>, ModelError>,
) -> Result<Vec<Vec<f32>>, ModelError> {
    let mut order: Vec<usize> = (0..lengths.len()).collect();
    order.sort_by_key(|&index| std::cmp::Reverse(lengths[index]));
    let mut vectors = vec![Vec::new(); lengths.len()];
    let mut rest = &order[..];
    while let Some(&longest) = rest.first() {
        let size = (TOKENS_PER_BATCH / lengths[longest].max(1)).clamp(1, rest.len());
        let (batch, later) = rest.split_at(size);
        for (&index, vector) in batch.iter().zip(embed(batch)?) {
            vectors[index] = vector;
        }
        rest = later;
    }
    Ok(vectors)
}

/// The start of `text`, long enough to fill the model, so that tokenizing a novel stays cheap.
fn opening(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_TOKENS * 16)]
}
