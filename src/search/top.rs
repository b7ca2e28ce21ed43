//! Keeps the best few of a long stream.

use rayon::prelude::*;

/// The greatest `limit` items. Most are turned away by one comparison; the rest are kept in a
/// buffer that is halved when it fills, which beats a heap.
pub(super) struct Top<T> {
    limit: usize,
    items: Vec<T>,
    floor: Option<T>,
}

impl<T: PartialOrd + Copy> Top<T> {
    pub fn new(limit: usize) -> Self {
        Self { limit: limit.max(1), items: Vec::new(), floor: None }
    }

    /// Has `offer` push what it likes of each item, on every core.
    pub fn of<Item>(
        limit: usize,
        items: impl ParallelIterator<Item = Item>,
        offer: impl Fn(Self, Item) -> Self + Send + Sync,
    ) -> Self
    where
        T: Send,
    {
        let new = || Self::new(limit);
        items.fold(new, offer).reduce(new, Self::merge)
    }

    /// Something that `limit` items are known to be greater than.
    #[inline]
    pub fn floor(&self) -> Option<T> {
        self.floor
    }

    #[inline]
    pub fn would_keep(&self, item: T) -> bool {
        self.floor.is_none_or(|floor| item > floor)
    }

    #[inline]
    pub fn push(&mut self, item: T) {
        if self.would_keep(item) {
            self.items.push(item);
            if self.items.len() >= self.limit.saturating_mul(2) {
                self.cut();
            }
        }
    }

    fn cut(&mut self) {
        if self.items.len() > self.limit {
            self.floor = Some(*self.items.select_nth_unstable_by(self.limit, descending).1);
            self.items.truncate(self.limit);
        }
    }

    fn merge(mut self, other: Self) -> Self {
        other.items.into_iter().for_each(|item| self.push(item));
        self
    }

    pub fn into_unsorted(mut self) -> Vec<T> {
        self.cut();
        self.items
    }

    /// Greatest first.
    pub fn into_sorted(self) -> Vec<T> {
        let mut items = self.into_unsorted();
        items.sort_unstable_by(descending);
        items
    }
}

fn descending<T: PartialOrd>(a: &T, b: &T) -> std::cmp::Ordering {
    b.partial_cmp(a).unwrap_or(std::cmp::Ordering::Equal)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_sorting() {
        let mut rng = fastrand::Rng::with_seed(1);
        for limit in 1..40 {
            let mut items: Vec<u8> = (0..rng.usize(..300)).map(|_| rng.u8(..)).collect();
            let mut top = Top::new(limit);
            items.iter().for_each(|&item| top.push(item));
            items.sort_by(descending);
            items.truncate(limit);
            assert_eq!(top.into_sorted(), items);
        }
    }
}
