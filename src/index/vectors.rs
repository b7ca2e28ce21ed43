//! Each message's vector twice over: in int8 to score with, and as sign bits to shortlist with.

use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

use numkong::Dot;
use prefetch_index::prefetch_index;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::records::RecordFile;
use super::schema::VectorHeader;
use super::{Entry, Slot};

const CACHE_LINE: usize = 64;
const HEADER: usize = size_of::<VectorHeader>();

/// Which model a generation's vectors are from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct VectorSpace {
    pub model: String,
    pub dimensions: usize,
}

impl VectorSpace {
    pub(super) fn files(&self, folder: &Path) -> [PathBuf; 2] {
        ["vectors", "signs"].map(|kind| folder.join(format!("{}.{kind}", self.model)))
    }
}

#[derive(Clone)]
pub struct Vectors {
    records: RecordFile,
    signs: RecordFile,
    /// Sign words in a record: the dimensions, padded, over 64.
    words: usize,
}

/// A vector in int8, padded as in a record.
#[derive(Clone, Copy)]
pub struct Quantized<Components = Vec<i8>> {
    components: Components,
    scale: f32,
}

impl Quantized {
    /// Scales by the largest component, which keeps far more precision than a fixed scale.
    pub fn new(vector: &[f32]) -> Self {
        let largest = vector.iter().fold(f32::MIN_POSITIVE, |max, x| x.abs().max(max));
        let scale = largest / f32::from(i8::MAX);
        let mut components: Vec<i8> = vector.iter().map(|x| (x / scale).round() as i8).collect();
        components.resize(vector.len().next_multiple_of(64), 0);
        Self { components, scale }
    }
}

impl Quantized<&[i8]> {
    #[inline]
    pub fn cosine(&self, other: &Quantized<impl AsRef<[i8]>>) -> f32 {
        let dot = i8::dot(self.components, other.components.as_ref());
        dot.unwrap_or(0) as f32 * self.scale * other.scale
    }
}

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
        // A dimension matters as much as the query leans on it: here 0, 1 or 2 times.
        let typical = (query.len() as f32).sqrt().recip();
        let plane = |test: &dyn Fn(f32) -> bool| bits(query.iter().map(|&x| test(x)), query.len());
        let [signs, once, twice] = [
            plane(&|x| x > 0.0),
            plane(&|x| x.abs() > 0.4 * typical),
            plane(&|x| x.abs() > 1.25 * typical),
        ];
        let weight: u32 = once.iter().chain(&twice).map(|word| word.count_ones()).sum();
        Self {
            planes: itertools::izip!(signs, once, twice).map(Into::into).collect(),
            unrelated: weight as f32 / 2.0,
            step: 2.0 * typical * typical,
        }
    }

    /// Roughly the cosine that a distance from [`Vectors::distances`] stands for.
    #[inline]
    pub fn estimate(&self, distance: u16) -> f32 {
        (self.unrelated - f32::from(distance)) * self.step
    }

    /// The greatest distance that stands for at least `cosine`.
    pub fn distance(&self, cosine: f32) -> u16 {
        (self.unrelated - cosine / self.step).ceil() as u16
    }
}

impl Vectors {
    pub(super) fn open(
        folder: &Path,
        space: &VectorSpace,
        open: fn(&Path) -> io::Result<RecordFile>,
    ) -> io::Result<Self> {
        let [records, signs] = space.files(folder).map(|path| open(&path));
        Ok(Self { records: records?, signs: signs?, words: space.dimensions.div_ceil(64) })
    }

    pub(super) fn refresh(&mut self) -> io::Result<()> {
        self.records.refresh().and(self.signs.refresh())
    }

    fn record_size(&self) -> usize {
        HEADER + 64 * self.words
    }

    /// The slots that the files reach.
    pub fn slots(&self) -> Range<Slot> {
        0..self.records.bytes().len().div_ceil(self.record_size()) as Slot
    }

    #[inline]
    fn record(&self, slot: Slot) -> Option<(VectorHeader, &[u8])> {
        let start = slot as usize * self.record_size();
        let record = self.records.bytes().get(start..start + self.record_size())?;
        Some((bytemuck::pod_read_unaligned(&record[..HEADER]), &record[HEADER..]))
    }

    fn signs_of(&self, slot: Slot) -> Option<&[u8]> {
        let size = 8 * self.words;
        self.signs.bytes().get(slot as usize * size..(slot as usize + 1) * size)
    }

    /// What the slot's vector is of, if it has one that is intact.
    pub fn meaning(&self, slot: Slot) -> Option<u64> {
        let (header, components) = self.record(slot).filter(|(it, _)| it.meaning != 0)?;
        let is_intact = header.checksum == checksum(&header, components, self.signs_of(slot)?);
        is_intact.then_some(header.meaning)
    }

    /// Whether the slot has any vector. It reads only what [`Vectors::distances`] just has.
    #[inline]
    pub fn is_filled(&self, slot: Slot) -> bool {
        self.signs_of(slot).is_some_and(|signs| signs[..8] != [0; 8])
    }

    /// Starts loading what [`Vectors::get`] will read.
    #[inline]
    pub fn prefetch(&self, slot: Slot) {
        let start = slot as usize * self.record_size();
        for at in (start..start + self.record_size()).step_by(CACHE_LINE) {
            prefetch_index(self.records.bytes(), at);
        }
    }

    /// `None` while the message has no vector for its present text.
    #[inline]
    pub fn get(&self, slot: Slot, entry: &Entry) -> Option<Quantized<&[i8]>> {
        let (header, components) = self.record(slot)?;
        (header.meaning == entry.meaning && header.meaning != 0).then(|| Quantized {
            components: bytemuck::cast_slice(components),
            scale: header.scale,
        })
    }

    /// The weighted Hamming distance to each slot from `first` on, as far as there are any.
    pub fn distances<'a>(&self, probe: &Probe, first: Slot, out: &'a mut [u16]) -> &'a [u16] {
        let signs = self.signs.records::<u64>().get(first as usize * self.words..);
        let signs = signs.unwrap_or_default();
        let count = out.len().min(signs.len() / self.words);
        weighted_hamming(&probe.planes, signs, &mut out[..count]);
        &out[..count]
    }

    /// As [`Vectors::distances`], for runs of slots that lie apart.
    pub fn sample(
        &self,
        probe: &Probe,
        runs: impl Iterator<Item = Range<usize>> + Clone,
    ) -> impl Iterator<Item = (Slot, u16)> {
        let all = self.signs.records::<u64>();
        let signs =
            runs.clone().map_while(|run| all.get(run.start * self.words..run.end * self.words));
        let signs = signs.collect::<Vec<_>>().concat();
        let mut distances = vec![0; signs.len() / self.words];
        weighted_hamming(&probe.planes, &signs, &mut distances);
        runs.flatten().map(|slot| slot as Slot).zip(distances)
    }

    /// Stores a vector. Signs are taken around `centre`, since all chat leans one way.
    pub fn put(&self, slot: Slot, meaning: u64, vector: &[f32], centre: &[f32]) -> io::Result<()> {
        let Quantized { components, scale } = Quantized::new(vector);
        let signs = bits(vector.iter().zip(centre).map(|(x, mean)| x > mean), vector.len());
        let (components, signs) = (bytemuck::cast_slice(&components), bytemuck::cast_slice(&signs));
        let mut header = VectorHeader { meaning, scale, checksum: 0 };
        header.checksum = checksum(&header, components, signs);
        self.write(slot, &header, components, signs)
    }

    /// Copies the vector at `from` in `source`, if that is intact and of `meaning`.
    pub fn copy(&self, slot: Slot, meaning: u64, source: &Self, from: Slot) -> io::Result<bool> {
        match (source.record(from), source.signs_of(from)) {
            (Some((header, components)), Some(signs)) if source.meaning(from) == Some(meaning) => {
                self.write(slot, &header, components, signs).map(|()| true)
            }
            _ => Ok(false),
        }
    }

    /// Overwrites whatever the slot holds, at once: a vector says much about its text.
    pub(super) fn erase(&self, slot: Slot) -> io::Result<()> {
        let components = self.record(slot).map(|(_, components)| components);
        let mut held = components.into_iter().chain(self.signs_of(slot)).flatten();
        if held.all(|&byte| byte == 0) {
            return Ok(());
        }
        let zeros = vec![0; 64 * self.words];
        self.write(slot, &bytemuck::Zeroable::zeroed(), &zeros, &zeros[..8 * self.words])
    }

    fn write(
        &self,
        slot: Slot,
        header: &VectorHeader,
        vector: &[u8],
        signs: &[u8],
    ) -> io::Result<()> {
        let record = [bytemuck::bytes_of(header), vector].concat();
        self.signs.write_at(slot as usize * signs.len(), signs)?;
        self.records.write_at(slot as usize * record.len(), &record)
    }
}

fn checksum(header: &VectorHeader, components: &[u8], signs: &[u8]) -> u32 {
    let seed = header.meaning ^ u64::from(header.scale.to_bits()) ^ xxh3_64(signs);
    xxh3_64_with_seed(components, seed) as u32
}

fn bits(values: impl Iterator<Item = bool>, count: usize) -> Vec<u64> {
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
    // Given the built-in model's length, the compiler takes many records at once, which is
    // several times as fast.
    if let Ok(planes) = <[_; 6]>::try_from(planes) {
        for (record, out) in signs.as_chunks::<6>().0.iter().zip(out) {
            *out = distance(record, &planes);
        }
    } else {
        for (record, out) in signs.chunks_exact(planes.len()).zip(out) {
            *out = distance(record, planes);
        }
    }
}
