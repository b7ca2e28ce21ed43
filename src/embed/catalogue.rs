//! The second engine: any model of fastembed's catalogue, on the user's own ONNX Runtime.

use std::ops::Range;
use std::sync::LazyLock;

use fastembed::{
    EmbeddingModel, InitOptionsUserDefined, ModelInfo, TextEmbedding, TokenizerFiles,
    UserDefinedEmbeddingModel,
};
use itertools::Itertools;
use ort::environment::Environment;
use parking_lot::{Mutex, MutexGuard};
use tokenizers::Tokenizer;

use super::download::{Repository, Source};
use super::{Embedded, Engine, MAX_TOKENS, ModelError, in_batches, opening};

const TOKENIZER_FILES: [&str; 4] =
    ["tokenizer.json", "config.json", "special_tokens_map.json", "tokenizer_config.json"];

/// A process may only ever make one, though it loads the model again after each idle spell.
static ENVIRONMENT: LazyLock<Result<Environment, ModelError>> =
    LazyLock::new(|| ort::init().with_telemetry(false).build().map_err(ModelError::inference));

pub(super) fn info(model: &EmbeddingModel) -> &ModelInfo<EmbeddingModel> {
    TextEmbedding::get_model_info(model).expect("fastembed describes each of its models")
}

pub(super) fn source(model: &EmbeddingModel) -> Source {
    let info = info(model);
    let weights = [&info.model_file].into_iter().chain(&info.additional_files);
    let files = weights.cloned().chain(TOKENIZER_FILES.map(String::from));
    Source {
        repository: info.model_code.clone(),
        revision: "main",
        files: files.map(|name| (name, None)).collect(),
    }
}

/// Loads the library before anything is downloaded for it. Left to itself, `ort` would panic.
pub(super) fn load_runtime() -> Result<(), ModelError> {
    let library = std::env::var_os("ORT_DYLIB_PATH").filter(|path| !path.is_empty());
    let library = library.ok_or_else(|| ModelError::NoRuntime("it is not set".into()))?;
    ort::init_from(library).map_err(|error| ModelError::NoRuntime(error.to_string()))?;
    Ok(())
}

/// What a model was trained to see before a query, and before a passage. fastembed adds neither.
fn prefixes(repository: &str) -> (&'static str, &'static str) {
    let is_any = |families: &[&str]| families.iter().any(|it| repository.contains(it));
    if is_any(&["-e5-"]) {
        ("query: ", "passage: ")
    } else if is_any(&["nomic-embed", "modernbert-embed"]) {
        ("search_query: ", "search_document: ")
    } else if is_any(&["arctic-embed", "mxbai-embed"]) {
        ("Represent this sentence for searching relevant passages: ", "")
    } else if is_any(&["embeddinggemma"]) {
        ("task: search result | query: ", "title: none | text: ")
    } else {
        ("", "")
    }
}

pub(super) struct Catalogue {
    session: Mutex<TextEmbedding>,
    tokenizer: Tokenizer,
    prefixes: (&'static str, &'static str),
}

impl Catalogue {
    pub fn load(model: &EmbeddingModel, files: &Repository) -> Result<Self, ModelError> {
        let info = info(model);
        let [tokenizer, config, special_tokens, tokenizer_config] =
            TOKENIZER_FILES.map(|name| files.read(name));
        let tokenizer_files = TokenizerFiles {
            tokenizer_file: tokenizer?,
            config_file: config?,
            special_tokens_map_file: special_tokens?,
            tokenizer_config_file: tokenizer_config?,
        };
        let weights = files.read(&info.model_file)?;
        let mut definition = UserDefinedEmbeddingModel::new(weights, tokenizer_files)
            .with_quantization(TextEmbedding::get_quantization_mode(model));
        definition.pooling = TextEmbedding::get_default_pooling_method(model);
        definition.output_key.clone_from(&info.output_key);
        for name in &info.additional_files {
            let base_name = name.rsplit('/').next().unwrap_or(name).to_owned();
            definition = definition.with_external_initializer(base_name, files.read(name)?);
        }
        let options = InitOptionsUserDefined::new()
            .with_environment(ENVIRONMENT.clone()?)
            .with_max_length(MAX_TOKENS)
            .with_session_config("session.intra_op.allow_spinning", "0");
        let session = TextEmbedding::try_new_from_user_defined(definition, options);
        let session = session.map_err(ModelError::inference)?;
        let prefixes = prefixes(&info.model_code);
        Ok(Self { tokenizer: session.tokenizer.clone(), session: Mutex::new(session), prefixes })
    }

    fn run(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, ModelError> {
        let mut session = self.session.lock();
        let vectors = session.embed(texts, Some(texts.len()));
        // A waiting query goes next, not backfill's next batch.
        MutexGuard::unlock_fair(session);
        vectors.map_err(ModelError::inference)
    }
}

impl Engine for Catalogue {
    fn embed(&self, messages: &[&str]) -> Result<Vec<Vec<f32>>, ModelError> {
        let prefixed = |text: &&str| [self.prefixes.1, opening(text)].concat();
        let texts: Vec<_> = messages.iter().map(prefixed).collect();
        let length = |text: &String| Ok(self.tokenizer.encode_fast(text.as_str(), true)?.len());
        let lengths: tokenizers::Result<Vec<_>> = texts.iter().map(length).collect();
        in_batches(&lengths.map_err(ModelError::inference)?, |batch| {
            self.run(&batch.iter().map(|&index| &texts[index][..]).collect::<Vec<_>>())
        })
    }

    fn embed_query(&self, query: &str, _: &[Range<usize>]) -> Result<Embedded, ModelError> {
        // Some tokenizers make a token of each extra space.
        let query = query.split_whitespace().join(" ");
        let whole = self.run(&[&[self.prefixes.0, &query].concat()])?.remove(0);
        Ok(Embedded { whole, parts: Vec::new() })
    }

    fn knows(&self, word: &str) -> bool {
        // SentencePiece marks the start of a word.
        [word, &format!("▁{word}")].iter().any(|it| self.tokenizer.token_to_id(it).is_some())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[ignore = "needs ORT_DYLIB_PATH and APPLE_MESSAGES_MODEL_DIR"]
    fn on_onnx_runtime_a_model_loads_again_once_dropped() {
        let model = EmbeddingModel::AllMiniLML6V2Q;
        let folder = std::env::var("APPLE_MESSAGES_MODEL_DIR").unwrap();
        let files = Repository::new(source(&model), folder.as_ref());
        files.fetch(&indicatif::ProgressBar::hidden()).unwrap();
        load_runtime().unwrap();
        let embed =
            || Catalogue::load(&model, &files).unwrap().embed_query("a bear", &[]).unwrap().whole;
        let first = embed();
        assert_eq!((first.len(), &first), (info(&model).dim, &embed()));
    }

    #[test]
    fn each_family_is_known_by_its_repository() {
        use EmbeddingModel::*;
        for (model, start) in [
            (MultilingualE5Large, "query: "),
            (NomicEmbedTextV15Q, "search_query: "),
            (ModernBertEmbedLarge, "search_query: "),
            (SnowflakeArcticEmbedXSQ, "Represent "),
            (MxbaiEmbedLargeV1, "Represent "),
            (EmbeddingGemma300MQ, "task: "),
        ] {
            assert!(prefixes(&info(&model).model_code).0.starts_with(start), "{model:?}");
        }
        assert_eq!(prefixes(&info(&AllMiniLML6V2Q).model_code), ("", ""));
    }
}
