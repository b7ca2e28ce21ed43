//! A process's view of the shared index, whichever process is writing it.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::{Progress, Sources, State};
use crate::chatdb::StoreError;
use crate::index::{IndexError, Snapshot, Timeline};
use crate::message::Time;

/// A backlog of this many rows, or a sweep this short, ends soon enough to wait for.
const NEARLY_DONE: (u64, Duration) = (10_000, Duration::from_millis(200));

pub struct Follower {
    sources: Sources,
    open: Mutex<Option<(Progress, Snapshot)>>,
}

/// The index at one moment.
pub struct IndexView {
    pub snapshot: Snapshot,
    pub timeline: Timeline,
    pub progress: Progress,
    /// Whether it has seen every commit that was made before it was asked for.
    pub is_current: bool,
}

impl IndexView {
    /// Whether it can stand in for the store where an answer has to be complete.
    pub fn is_whole(&self) -> bool {
        self.is_current && self.progress.is_settled()
    }
}

impl Follower {
    pub fn new(sources: Sources) -> Self {
        let open = Mutex::default();
        Self { sources, open }
    }

    /// What the writer last said, and whether it had seen every commit made before `asked_at`.
    pub fn state(&self, asked_at: Time) -> Result<(Option<State>, bool), StoreError> {
        let state = State::load(&self.sources.folder);
        let mark = state.as_ref().and_then(|state| state.live.mark.as_ref());
        let is_current = self.sources.store.read(|reader| match mark {
            Some((_, looked_at)) if (asked_at..Time::now()).contains(looked_at) => Ok(true),
            Some((mark, _)) => reader.is_at(mark),
            None => Ok(false),
        })?;
        Ok((state, is_current))
    }

    /// Gives a writer that is only just behind up to `patience` to catch up. `hurry` is called
    /// meanwhile, and says whether there is any hope of that. `None` if there is no index yet.
    pub fn view(
        &self,
        patience: Duration,
        hurry: impl Fn() -> bool,
    ) -> Result<Option<IndexView>, StoreError> {
        let (asked_at, deadline) = (Time::now(), Instant::now() + patience);
        loop {
            let (state, is_current) = self.state(asked_at)?;
            let is_ready = is_current && state.as_ref().is_some_and(|it| !is_nearly_done(&it.live));
            let is_stuck = state.as_ref().is_some_and(|state| state.problem.is_some());
            if is_ready || is_stuck || Instant::now() >= deadline || !hurry() {
                let Some(State { live: progress, .. }) = state else {
                    return Ok(None);
                };
                match self.snapshot(&progress) {
                    Ok(snapshot) => {
                        let timeline = snapshot.timeline(progress.slots);
                        return Ok(Some(IndexView { snapshot, timeline, progress, is_current }));
                    }
                    // A rebuild has swapped generations since we read the state.
                    Err(_) if self.has_moved_on_from(&progress) => continue,
                    Err(error) => {
                        self.report_damage(&error);
                        return Ok(None);
                    }
                }
            }
            std::thread::sleep(Duration::from_micros(500));
        }
    }

    /// Whether the index was whole when it was last viewed. It never waits.
    pub fn was_settled(&self) -> bool {
        let open = self.open.try_lock();
        open.is_some_and(|open| open.as_ref().is_some_and(|(progress, _)| progress.is_settled()))
    }

    /// Lets go of the files, and has the writer check them.
    pub fn report_damage(&self, error: &IndexError) {
        tracing::warn!("{error}");
        *self.open.lock() = None;
        let _ = State::request_check(&self.sources.folder);
    }

    fn has_moved_on_from(&self, progress: &Progress) -> bool {
        let state = State::load(&self.sources.folder);
        state.is_none_or(|state| state.live.generation != progress.generation)
    }

    fn snapshot(&self, progress: &Progress) -> Result<Snapshot, IndexError> {
        let mut open = self.open.lock();
        let is_same = |(old, _): &(Progress, _)| {
            (old.generation, old.opened_at) == (progress.generation, progress.opened_at)
        };
        let (revision, mut snapshot) = match open.take().filter(is_same) {
            Some((old, snapshot)) => (old.revision, snapshot),
            None => {
                let folder = self.sources.folder.generation(progress.generation);
                (progress.revision, Snapshot::open(&folder, progress.space.as_ref())?)
            }
        };
        snapshot.refresh(progress.slots, revision != progress.revision)?;
        *open = Some((progress.clone(), snapshot.clone()));
        Ok(snapshot)
    }
}

fn is_nearly_done(progress: &Progress) -> bool {
    let (rows, sweep) = NEARLY_DONE;
    let is_short = progress.last_sweep.is_none_or(|last| last.took < sweep);
    !progress.is_settled() && progress.backlog_rows < rows && (is_short || !progress.is_doubtful)
}
