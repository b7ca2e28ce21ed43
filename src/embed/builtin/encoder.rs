//! BERT's forward pass. Running the ONNX graph spends two thirds of its time between the
//! multiplications; here each step is done to a row while it is in cache, and nothing is padded.

use rayon::prelude::*;
use rten_simd::SimdUnaryOp;
use rten_vecmath::Gelu;

use super::DIMENSIONS;
use super::layers::{Linear, Norm, Table, Workspace};
use super::weights::Weights;

const LAYERS: usize = 6;

pub(super) struct Encoder {
    words: Table,
    positions: Table,
    segments: Table,
    norm: Norm,
    layers: Vec<Layer>,
}

struct Layer {
    query_key_value: Linear,
    after_attention: (Linear, Norm),
    widen: Linear,
    narrow: (Linear, Norm),
}

impl Encoder {
    pub fn load(mut weights: Weights) -> Self {
        let weights = &mut weights;
        let [words, positions, segments] = ["word", "position", "token_type"]
            .map(|kind| Table::load(weights, &format!("embeddings.{kind}_embeddings")));
        let norm = Norm::load(weights, "embeddings");
        let layers = (0..LAYERS).map(|number| {
            let name = |part: &str| format!("encoder.layer.{number}.{part}");
            let mut with_norm = |part| {
                let linear = Linear::load(weights, &[name(part) + ".dense"]);
                (linear, Norm::load(weights, &name(part)))
            };
            let attention = ["query", "key", "value"].map(|it| name("attention.self.") + it);
            Layer {
                after_attention: with_norm("attention.output"),
                narrow: with_norm("output"),
                query_key_value: Linear::load(weights, &attention),
                widen: Linear::load(weights, &[name("intermediate.dense")]),
            }
        });
        Self { layers: layers.collect(), words, positions, segments, norm }
    }

    /// What the tokens mean outside any text, pooled.
    pub fn look_up(&self, tokens: impl IntoIterator<Item = u32>) -> Vec<f32> {
        let mut sum = vec![0.0; DIMENSIONS];
        tokens.into_iter().for_each(|token| self.words.add_row(token as usize, &mut sum));
        pool(&sum)
    }

    /// One vector for each text's token ids.
    pub fn encode(&self, texts: &[&[u32]], workspace: &mut Workspace) -> Vec<Vec<f32>> {
        let states = self.states(texts, std::slice::from_mut(workspace));
        spans(texts).map(|rows| pool(&states[rows])).collect()
    }

    /// One row for each token of each text. The tokens are shared out among `workspaces`, which
    /// run side by side. If only the multiplications are split, cores fall asleep between them.
    pub fn states(&self, texts: &[&[u32]], workspaces: &mut [Workspace]) -> Vec<f32> {
        let tokens: usize = texts.iter().map(|text| text.len()).sum();
        let mut states = vec![0.0; tokens * DIMENSIONS];
        let placed = texts.iter().flat_map(|text| text.iter().enumerate());
        for (row, (position, &word)) in states.chunks_exact_mut(DIMENSIONS).zip(placed) {
            self.words.add_row(word as usize, row);
            self.positions.add_row(position, row);
            self.segments.add_row(0, row);
            self.norm.apply(row);
        }
        let share = tokens.div_ceil(workspaces.len()) * DIMENSIONS;
        let [mut projected, mut attended, mut wide] =
            [3, 1, 4].map(|n| vec![0.0; n * states.len()]);
        for layer in &self.layers {
            let parts = workspaces.par_iter_mut().zip(states.par_chunks(share));
            let parts = parts.zip(projected.par_chunks_mut(3 * share));
            parts.for_each(|((workspace, states), projected)| {
                workspace.quantize(states, DIMENSIONS);
                layer.query_key_value.apply(workspace, projected, false, |_| ());
            });
            let parts = workspaces.par_iter_mut().zip(states.par_chunks_mut(share));
            let parts =
                parts.zip(attended.par_chunks_mut(share).zip(wide.par_chunks_mut(4 * share)));
            parts.enumerate().for_each(|(n, ((workspace, states), (attended, wide)))| {
                attend(texts, &projected, n * share, attended, workspace);
                layer.mix_in(attended, states, wide, workspace);
            });
        }
        states
    }
}

impl Layer {
    /// The rest of the layer, in which each token is on its own. `wide` is scratch space.
    fn mix_in(
        &self,
        attended: &[f32],
        states: &mut [f32],
        wide: &mut [f32],
        workspace: &mut Workspace,
    ) {
        let Self { after_attention, widen, narrow, .. } = self;
        workspace.quantize(attended, DIMENSIONS);
        after_attention.0.apply(workspace, states, true, |row| after_attention.1.apply(row));
        workspace.quantize(states, DIMENSIONS);
        widen.apply(workspace, wide, false, |row| Gelu {}.map_mut(row));
        workspace.quantize(wide, widen.outputs());
        narrow.0.apply(workspace, states, true, |row| narrow.1.apply(row));
    }
}

/// Attention for the rows of `attended`, which begin at `first` among the states.
fn attend(
    texts: &[&[u32]],
    projected: &[f32],
    first: usize,
    attended: &mut [f32],
    workspace: &mut Workspace,
) {
    for text in spans(texts) {
        let own = text.start.max(first)..text.end.min(first + attended.len());
        if !own.is_empty() {
            let [askers, all] = [&own, &text].map(|it| &projected[3 * it.start..3 * it.end]);
            workspace.attend(askers, all, &mut attended[own.start - first..own.end - first]);
        }
    }
}

/// Where each text's rows are among the states.
fn spans(texts: &[&[u32]]) -> impl Iterator<Item = std::ops::Range<usize>> {
    texts
        .iter()
        .scan(0, |end, text| Some(std::mem::replace(end, *end + text.len() * DIMENSIONS)..*end))
}

/// The mean of the rows, scaled to length 1.
pub(super) fn pool(states: &[f32]) -> Vec<f32> {
    let mut sum = vec![0.0; DIMENSIONS];
    for state in states.chunks_exact(DIMENSIONS) {
        sum.iter_mut().zip(state).for_each(|(sum, x)| *sum += x);
    }
    let length = sum.iter().map(|x| x * x).sum::<f32>().sqrt();
    sum.iter_mut().for_each(|x| *x /= length.max(f32::MIN_POSITIVE));
    sum
}
