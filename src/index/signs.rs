//! Estimates cosines from one bit of each dimension.

use prefetch_index::prefetch_index;

const CACHE_LINE: usize = 64;
/// The processor stops reading ahead at the end of each page, so the scan asks for the bits two
/// pages on. It does so every few records: a longer burst of requests stalls it.
const WORDS_AHEAD: usize = 1024;
const GROUP: usize = 8;
/// A dimension counts once for each of these that the query's component is beyond, in typical ones.
const LEANINGS: [f32; 2] = [0.4, 1.25];

/// A query, in the form that meets the sign bits.
pub struct Probe {
    /// For each word: the signs, the dimensions that count, and those that count double.
    planes: Vec<[u64; 3]>,
    /// The distance of an unrelated message, and the cosine that one step nearer stands for.
    unrelated: f32,
    step: f32,
}

impl Probe {
    pub fn new(query: &[f32]) -> Self {
        let typical = (query.len() as f32).sqrt().recip();
        let plane = |test: &dyn Fn(f32) -> bool| bits(query.iter().map(|&x| test(x)), query.len());
        let signs = plane(&|x| x > 0.0);
        let [once, twice] = LEANINGS.map(|leaning| plane(&|x| x.abs() > leaning * typical));
        let weight: u32 = once.iter().chain(&twice).map(|word| word.count_ones()).sum();
        Self {
            planes: itertools::izip!(signs, once, twice).map(Into::into).collect(),
            unrelated: weight as f32 / 2.0,
            step: 2.0 * typical * typical,
        }
    }

    /// The weighted Hamming distance to each record in `signs`.
    pub(super) fn measure(&self, signs: &[u64], out: &mut [u16]) {
        weighted_hamming(&self.planes, signs, out);
    }

    /// Roughly the cosine that a distance stands for.
    #[inline]
    pub fn estimate(&self, distance: u16) -> f32 {
        (self.unrelated - f32::from(distance)) * self.step
    }

    /// The greatest distance that stands for at least `cosine`.
    pub fn distance(&self, cosine: f32) -> u16 {
        (self.unrelated - cosine / self.step).ceil() as u16
    }
}

/// Starts loading as much as `items` is long, from `ahead` items on.
#[inline(always)]
pub(super) fn prefetch_lines<T>(items: &[T], ahead: usize) {
    let lines = (0..items.len()).step_by(CACHE_LINE / size_of::<T>());
    lines.for_each(|at| prefetch_index(items, ahead + at));
}

pub(super) fn bits(values: impl Iterator<Item = bool>, count: usize) -> Vec<u64> {
    let mut words = vec![0; count.div_ceil(64)];
    for (index, value) in values.enumerate() {
        words[index / 64] |= u64::from(value) << (index % 64);
    }
    words
}

/// Compiled once for each of these processors, and chosen at run time.
#[multiversion::multiversion(targets("x86_64+avx512f+avx512vl+avx512vpopcntdq", "x86_64+popcnt"))]
fn weighted_hamming(planes: &[[u64; 3]], signs: &[u64], out: &mut [u16]) {
    #[inline(always)]
    fn distance(record: &[u64], planes: &[[u64; 3]]) -> u16 {
        let words = record.iter().zip(planes).map(|(word, [signs, once, twice])| {
            let differing = word ^ signs;
            (differing & once).count_ones() + (differing & twice).count_ones()
        });
        words.sum::<u32>() as u16
    }
    // Given the built-in model's length, the compiler takes a whole group at once, which is
    // several times as fast.
    let mut done = 0;
    if let Ok(planes) = <[_; 6]>::try_from(planes) {
        let groups = signs.as_chunks::<6>().0.as_chunks::<GROUP>().0;
        for (group, out) in groups.iter().zip(out.as_chunks_mut::<GROUP>().0) {
            prefetch_lines(group.as_flattened(), WORDS_AHEAD);
            group.iter().zip(out).for_each(|(record, out)| *out = distance(record, &planes));
            done += GROUP;
        }
    }
    for (record, out) in signs.chunks_exact(planes.len()).zip(out).skip(done) {
        *out = distance(record, planes);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn distances_agree_with_counting_each_dimension() {
        let mut rng = fastrand::Rng::with_seed(1);
        for (dimensions, count) in itertools::iproduct!([100, 384, 768], 0..=3 * GROUP) {
            let typical = (dimensions as f32).sqrt().recip();
            let mut vector =
                || Vec::from_iter((0..dimensions).map(|_| (rng.f32() - 0.5) * 4.0 * typical));
            let (query, messages) = (vector(), Vec::from_iter((0..count).map(|_| vector())));
            let signs =
                messages.iter().flat_map(|it| bits(it.iter().map(|&x| x > 0.0), dimensions));
            let mut distances = vec![0; count];
            Probe::new(&query).measure(&Vec::from_iter(signs), &mut distances);
            let counted = messages.iter().map(|message| {
                let differing = query.iter().zip(message).filter(|(a, b)| *a * *b < 0.0);
                differing
                    .flat_map(|(x, _)| LEANINGS.map(|it| u16::from(x.abs() > it * typical)))
                    .sum()
            });
            assert_eq!(distances, counted.collect::<Vec<u16>>(), "{count} of {dimensions}");
        }
    }
}
