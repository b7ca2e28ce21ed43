//! The kinds of layer that BERT is made of, on rten's kernels. Activations are rows of tokens.

use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix, QuantParams};
use rten_simd::SimdOp;
use rten_tensor::{Matrix, MatrixLayout};
use rten_vecmath::{MinMax, Normalize, NormalizeOptions, Softmax, Sum, SumSquareSub};

use super::DIMENSIONS;
use super::weights::Weights;

const HEAD: usize = 32;
const EPSILON: f32 = 1e-12;

thread_local! {
    // Picking a kernel asks the processor what it can do, which is slow, and they are not `Send`.
    static INTEGERS: GemmExecutor<u8, i8, i32> = GemmExecutor::default();
    static FLOATS: GemmExecutor = GemmExecutor::default();
}

/// Buffers that every layer reuses.
#[derive(Default)]
pub(super) struct Workspace {
    bytes: Vec<u8>,
    steps: Vec<f32>,
    zero_points: Vec<u8>,
    sums: Vec<i32>,
    scores: Vec<f32>,
    mixed: Vec<f32>,
}

/// An embedding table, in bytes around 128.
pub(super) struct Table {
    rows: Vec<u8>,
    step: f32,
}

impl Table {
    pub fn load(weights: &mut Weights, name: &str) -> Self {
        let rows = weights.bytes(&format!("{name}.weight_quantized"));
        Self { rows, step: weights.floats(&format!("{name}.weight_scale"))[0] }
    }

    pub fn add_row(&self, index: usize, sum: &mut [f32]) {
        for (sum, &byte) in sum.iter_mut().zip(&self.rows[index * DIMENSIONS..]) {
            *sum += (f32::from(byte) - 128.0) * self.step;
        }
    }
}

pub(super) struct Norm {
    scales: Vec<f32>,
    biases: Vec<f32>,
}

impl Norm {
    pub fn load(weights: &mut Weights, module: &str) -> Self {
        let [scales, biases] =
            ["weight", "bias"].map(|part| weights.floats(&format!("{module}.LayerNorm.{part}")));
        Self { scales, biases }
    }

    pub fn apply(&self, row: &mut [f32]) {
        let mean = Sum::new(row).dispatch() / row.len() as f32;
        let variance = SumSquareSub::new(row, mean).dispatch() / row.len() as f32;
        let options = NormalizeOptions {
            pre_scale_bias: mean,
            scale: (variance + EPSILON).sqrt().recip(),
            element_scale: Some(&self.scales),
            bias: 0.0,
            element_bias: Some(&self.biases),
        };
        Normalize::new_mut(row, options).dispatch();
    }
}

/// An int8 matrix with a step and a bias for each output.
pub(super) struct Linear {
    matrix: PackedBMatrix<i8>,
    steps: Vec<f32>,
    biases: Vec<f32>,
}

impl Linear {
    /// Sets the matrices of `modules` side by side, so that one pass serves them all.
    pub fn load(weights: &mut Weights, modules: &[String]) -> Self {
        let (mut parts, mut steps, mut biases) = (Vec::new(), Vec::new(), Vec::new());
        for module in modules {
            let name = weights.matrix_name(module);
            parts.push(weights.bytes(&format!("{name}_quantized")));
            steps.extend(weights.floats(&format!("{name}_scale")));
            biases.extend(weights.floats(&format!("{module}.bias")));
        }
        let width = biases.len() / parts.len();
        let inputs = parts[0].len() / width;
        let rows =
            (0..inputs).flat_map(|row| parts.iter().map(move |part| &part[row * width..][..width]));
        let joined = rows.collect::<Vec<_>>().concat();
        let matrix = Matrix::from_data([inputs, biases.len()], bytemuck::cast_slice(&joined));
        Self { matrix: INTEGERS.with(|it| it.prepack_b(matrix)), steps, biases }
    }

    pub fn outputs(&self) -> usize {
        self.biases.len()
    }

    /// Takes the rows that [`Workspace::quantize`] was given, and calls `finish` on each result,
    /// while that is still in the fastest cache. With `residual`, results add to what is there.
    pub fn apply(
        &self,
        workspace: &mut Workspace,
        output: &mut [f32],
        residual: bool,
        mut finish: impl FnMut(&mut [f32]),
    ) {
        let Workspace { bytes, steps, zero_points, sums, .. } = workspace;
        sums.resize(sums.len().max(output.len()), 0);
        let input = GemmInputA::Unpacked(Matrix::from_data(
            [steps.len(), self.matrix.rows()],
            &bytes[..steps.len() * self.matrix.rows()],
        ));
        let options = GemmOptions {
            a_quant: Some(QuantParams { zero_point: zero_points }),
            ..GemmOptions::default()
        };
        let (sums, matrix) = (&mut sums[..output.len()], GemmInputB::Packed(&self.matrix));
        INTEGERS.with(|it| it.gemm(sums, input, matrix, options)).expect("the shapes agree");
        let rows = output.chunks_exact_mut(self.outputs()).zip(sums.chunks_exact(self.outputs()));
        for ((row, sums), &step) in rows.zip(&*steps) {
            rescale(sums, step, self, f32::from(residual), row);
            finish(row);
        }
    }
}

#[multiversion::multiversion(targets("x86_64+avx512f", "x86_64+avx2+fma"))]
fn rescale(sums: &[i32], row_step: f32, layer: &Linear, kept: f32, row: &mut [f32]) {
    for (out, &sum, step, bias) in itertools::izip!(row, sums, &layer.steps, &layer.biases) {
        *out = *out * kept + sum as f32 * row_step * step + bias;
    }
}

/// rten's own `Quantize` is not inlined on x86-64, and would take a quarter of all the time.
#[multiversion::multiversion(targets("x86_64+avx512f+avx512bw", "x86_64+avx2+fma"))]
fn round_to_bytes(row: &[f32], scale: f32, zero_point: u8, bytes: &mut [u8]) {
    // From 2²³ on a float has no fraction, so its low bits are the rounded number.
    let offset = 8_388_608.0 + f32::from(zero_point);
    for (byte, x) in bytes.iter_mut().zip(row) {
        *byte = (x * scale + offset).to_bits() as u8;
    }
}

impl Workspace {
    /// Quantises the next layer's input. Each token has its own range, so a text gets the same
    /// vector in any batch.
    pub fn quantize(&mut self, input: &[f32], width: usize) {
        self.bytes.resize(self.bytes.len().max(input.len()), 0);
        self.steps.clear();
        self.zero_points.clear();
        for (row, bytes) in input.chunks_exact(width).zip(self.bytes.chunks_exact_mut(width)) {
            let (least, most) = MinMax::new(row).dispatch();
            // One level is spare, since the zero point is rounded up.
            let step = ((most.max(0.0) - least.min(0.0)) / 254.0).max(f32::MIN_POSITIVE);
            let zero_point = (-least / step).ceil() as u8;
            round_to_bytes(row, step.recip(), zero_point, bytes);
            self.steps.push(step);
            self.zero_points.push(zero_point);
        }
    }

    /// Self-attention within one text. Each row of `text` is a query, a key and a value, and
    /// `askers` are some of those rows.
    pub fn attend(&mut self, askers: &[f32], text: &[f32], output: &mut [f32]) {
        let [askers, text] = [askers, text]
            .map(|rows| Matrix::from_data([rows.len() / (3 * DIMENSIONS), 3 * DIMENSIONS], rows));
        let tokens = text.rows();
        self.scores.resize(askers.rows() * tokens, 0.0);
        self.mixed.resize(askers.rows() * HEAD, 0.0);
        let multiply = |a: Matrix<'_>, b: Matrix<'_>, alpha, product: &mut [f32]| {
            let options = GemmOptions { alpha, ..GemmOptions::default() };
            let (a, b) = (GemmInputA::Unpacked(a), GemmInputB::Unpacked(b));
            FLOATS.with(|it| it.gemm(product, a, b, options)).expect("the shapes agree");
        };
        for head in (0..DIMENSIONS).step_by(HEAD) {
            let [queries, keys, values] =
                [(&askers, 0), (&text, DIMENSIONS), (&text, 2 * DIMENSIONS)]
                    .map(|(rows, at)| rows.slice((.., at + head..at + head + HEAD)));
            multiply(queries, keys.transposed(), (HEAD as f32).sqrt().recip(), &mut self.scores);
            for row in self.scores.chunks_exact_mut(tokens) {
                Softmax::new_mut(row).dispatch();
            }
            let shares = Matrix::from_data([askers.rows(), tokens], &self.scores[..]);
            multiply(shares, values, 1.0, &mut self.mixed);
            for (row, mixed) in
                output.chunks_exact_mut(DIMENSIONS).zip(self.mixed.chunks_exact(HEAD))
            {
                row[head..head + HEAD].copy_from_slice(mixed);
            }
        }
    }
}
