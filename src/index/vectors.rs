//! Each message's vector twice over: in int8 to score with, and as sign bits to shortlist with.

use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

use numkong::Dot;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::records::RecordFile;
use super::schema::VectorHeader;
use super::signs::{Probe, bits, prefetch_lines};
use super::{Entry, Slot};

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
    fn record_bytes(&self, slot: Slot) -> Option<&[u8]> {
        let start = slot as usize * self.record_size();
        self.records.bytes().get(start..start + self.record_size())
    }

    #[inline]
    fn record(&self, slot: Slot) -> Option<(VectorHeader, &[u8])> {
        let record = self.record_bytes(slot)?;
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
        self.record_bytes(slot).into_iter().for_each(|record| prefetch_lines(record, 0));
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
        probe.measure(signs, &mut out[..count]);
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
        let signs = signs.inspect(|run| prefetch_lines(run, 0)).collect::<Vec<_>>().concat();
        let mut distances = vec![0; signs.len() / self.words];
        probe.measure(&signs, &mut distances);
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
