//! The default engine: all-MiniLM-L6-v2 in int8 on rten's kernels, which need no native library.

mod encoder;
mod layers;
mod weights;

use std::ops::Range;

use itertools::Itertools;
use rayon::{ThreadPool, ThreadPoolBuilder};
use tokenizers::{Tokenizer, TruncationParams};

use encoder::{Encoder, pool};
use layers::Workspace;
use weights::Weights;

use super::download::{Repository, Source};
use super::{Embedded, Engine, MAX_TOKENS, ModelError, in_batches, opening};

pub(super) const NAME: &str = "all-MiniLM-L6-v2";
pub(super) const DIMENSIONS: usize = 384;
const WEIGHTS: &str = "onnx/model_quantized.onnx";
const TOKENIZER: &str = "tokenizer.json";

/// The model keeps names together. Most are nearer to these than this cosine, and few nouns are.
const NAMES: &str = "john mary david sarah carlos ahmed anna kim smith garcia";
const NAME_COSINE: f32 = 0.12;

pub(super) fn source() -> Source {
    let pinned = |name: &str, sha256| (name.to_owned(), Some(sha256));
    Source {
        repository: "Xenova/all-MiniLM-L6-v2".into(),
        revision: "751bff37182d3f1213fa05d7196b954e230abad9",
        files: vec![
            pinned(WEIGHTS, "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1"),
            pinned(TOKENIZER, "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0"),
        ],
    }
}

thread_local! {
    /// The kernels spread over whatever pool they run in. Batches side by side scale better than
    /// one batch split up, and this keeps backfill out of the pool that queries use.
    static ONE_THREAD: ThreadPool = ThreadPoolBuilder::new().num_threads(1).build().expect("a thread can be started");
}

pub(super) struct Builtin {
    encoder: Encoder,
    tokenizer: Tokenizer,
}

impl Builtin {
    pub fn load(files: &Repository) -> Result<Self, ModelError> {
        std::thread::scope(|scope| {
            let tokenizer = scope.spawn(|| load_tokenizer(files));
            let encoder =
                files.read(WEIGHTS).and_then(|file| Weights::parse(&file)).map(Encoder::load);
            let tokenizer = tokenizer.join().expect("loading a tokenizer does not panic");
            Ok(Self { encoder: encoder?, tokenizer: tokenizer? })
        })
    }

    fn tokenize(&self, text: &str) -> Result<Vec<u32>, ModelError> {
        let encoding = self.tokenizer.encode_fast(opening(text), true);
        Ok(encoding.map_err(ModelError::inference)?.get_ids().to_vec())
    }
}

fn load_tokenizer(files: &Repository) -> Result<Tokenizer, ModelError> {
    let json = files.read(TOKENIZER)?;
    let mut tokenizer = Tokenizer::from_bytes(json).map_err(ModelError::inference)?;
    let truncation = TruncationParams { max_length: MAX_TOKENS, ..Default::default() };
    let truncated = tokenizer.with_padding(None).with_truncation(Some(truncation));
    truncated.map_err(ModelError::inference)?;
    Ok(tokenizer)
}

impl Engine for Builtin {
    fn embed(&self, messages: &[&str]) -> Result<Vec<Vec<f32>>, ModelError> {
        let tokens: Vec<_> = messages.iter().map(|text| self.tokenize(text)).try_collect()?;
        let embed = || {
            let mut workspace = Workspace::default();
            in_batches(&tokens.iter().map(Vec::len).collect_vec(), |batch| {
                let texts = batch.iter().map(|&index| &tokens[index][..]).collect_vec();
                Ok(self.encoder.encode(&texts, &mut workspace))
            })
        };
        ONE_THREAD.with(|pool| pool.install(embed))
    }

    fn embed_query(&self, query: &str, parts: &[Range<usize>]) -> Result<Embedded, ModelError> {
        let tokens = self.tokenizer.encode(opening(query), true).map_err(ModelError::inference)?;
        let halves: &mut [Workspace; 2] = &mut Default::default();
        let states = self.encoder.states(&[tokens.get_ids()], halves);
        let pool_part = |part: &Range<usize>| {
            let is_within = |&(start, end): &(usize, usize)| start < end && part.contains(&start);
            let (first, last) =
                tokens.get_offsets().iter().positions(is_within).minmax().into_option()?;
            Some(pool(&states[first * DIMENSIONS..(last + 1) * DIMENSIONS]))
        };
        Ok(Embedded { whole: pool(&states), parts: parts.iter().filter_map(pool_part).collect() })
    }

    fn knows(&self, word: &str) -> bool {
        self.tokenizer.token_to_id(word).is_some()
    }

    fn is_name(&self, word: &str) -> bool {
        let token = |word| self.tokenizer.token_to_id(word);
        token(word).is_none_or(|word| {
            let names = self.encoder.look_up(NAMES.split(' ').filter_map(token));
            let products = names.into_iter().zip(self.encoder.look_up([word])).map(|(a, b)| a * b);
            products.sum::<f32>() > NAME_COSINE
        })
    }
}
