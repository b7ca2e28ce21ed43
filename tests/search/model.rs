//! The built-in engine computes the model that it claims to.

use chatdex::embed::{Model, ModelChoice};

use crate::support::{Mac, model_root};

const TEXTS: [&str; 4] = [
    "what is the wifi password",
    "the network key is on the router",
    "pizza tonight?",
    "dinner plans",
];

fn cosine(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

#[test]
fn vectors_are_those_of_the_full_model_in_any_batch() {
    Mac::new().with_model();
    let engine = Model::new(&ModelChoice::Builtin, &model_root()).unwrap().engine().unwrap();
    let long = "and then some ".repeat(2000);
    let texts = [&TEXTS[..], &[&long, "", "ok", "\0\u{FFFD}"]].concat();
    let vectors = engine.embed(&texts).unwrap();
    // From all-MiniLM-L6-v2 in fp32, on ONNX Runtime.
    for (a, b, expected) in [(0, 1, 0.535), (2, 3, 0.436), (0, 2, -0.044), (1, 3, 0.031)] {
        let found = cosine(&vectors[a], &vectors[b]);
        assert!((found - expected).abs() < 0.03, "{found} for {expected}");
    }
    for (text, batched) in texts.iter().zip(&vectors) {
        assert!(cosine(&engine.embed_query(text, &[]).unwrap().whole, batched) > 0.9999);
    }
    assert!(vectors.iter().all(|it| (cosine(it, it) - 1.0).abs() < 1e-4));
}
