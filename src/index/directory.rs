//! tantivy's files, without its syncs and locks: a commit takes 2 ms in place of 80.
//!
//! The index is checked whole by each new writer, and our own lock elects that writer.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use memmap2::Mmap;
use parking_lot::{Mutex, RwLock};
use rustix::fs::{AtFlags, statat};
use tantivy::directory::error::{DeleteError, LockError, OpenReadError, OpenWriteError};
use tantivy::directory::{
    AntiCallToken, Directory, DirectoryLock, FileHandle, Lock, OwnedBytes, TerminatingWrite,
    WatchCallback, WatchHandle, WritePtr,
};

use super::folder::replace_file;
use super::{private_file, records};

/// Smaller files are copied, which leaves few maps for [`CacheDirectory::check`] to look at.
const MAP_FROM_BYTES: u64 = 64 * 1024;

/// A file's name within the folder, and its map.
type Mapped = (PathBuf, Weak<Mmap>);

#[derive(Clone, Debug)]
pub(super) struct CacheDirectory {
    root: Arc<Path>,
    mapped: Arc<Mutex<Vec<Mapped>>>,
    is_retired: Arc<RwLock<bool>>,
}

impl CacheDirectory {
    pub fn new(root: &Path) -> Self {
        Self { root: root.into(), mapped: Arc::default(), is_retired: Arc::default() }
    }

    /// Refuses all changes from now on. A merge outlives its writer, and must not touch the
    /// files of the next.
    pub fn retire(&self) {
        *self.is_retired.write() = true;
    }

    fn change<T>(&self, path: &Path, change: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
        let is_retired = self.is_retired.read();
        if *is_retired { Err(ErrorKind::BrokenPipe.into()) } else { change(&self.root.join(path)) }
    }

    /// Fails if a mapped file was cut short, when reading the map would crash.
    /// A deleted one is no harm: its map stays whole.
    pub fn check(&self) -> io::Result<()> {
        let mut mapped = self.mapped.lock();
        mapped.retain(|(_, map)| map.strong_count() > 0);
        // Each search asks, and walking the whole path for each file would be most of that.
        let folder = match File::open(&self.root) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            folder => folder?,
        };
        let was_cut = mapped.iter().any(|(name, map)| {
            let lengths = statat(&folder, name, AtFlags::empty()).ok().zip(map.upgrade());
            lengths.is_some_and(|(file, map)| (file.st_size as usize) < map.len())
        });
        if was_cut { Err(ErrorKind::UnexpectedEof.into()) } else { Ok(()) }
    }

    fn load(&self, name: &Path) -> io::Result<OwnedBytes> {
        let mut file = File::open(self.root.join(name))?;
        if file.metadata()?.len() < MAP_FROM_BYTES {
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes)?;
            return Ok(OwnedBytes::new(bytes));
        }
        let map = Arc::new(records::map(&file)?);
        // Nothing is stored, so no search reads that file.
        if name.extension() != Some("store".as_ref()) {
            self.mapped.lock().push((name.into(), Arc::downgrade(&map)));
        }
        Ok(OwnedBytes::new(SharedMap(map)))
    }
}

struct SharedMap(Arc<Mmap>);

impl std::ops::Deref for SharedMap {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

// SAFETY: a map stays where it is however its handle moves.
unsafe impl stable_deref_trait::StableDeref for SharedMap {}

fn read_error(path: &Path) -> impl Fn(io::Error) -> OpenReadError {
    move |error| match error.kind() {
        ErrorKind::NotFound => OpenReadError::FileDoesNotExist(path.into()),
        _ => OpenReadError::wrap_io_error(error, path.into()),
    }
}

impl Directory for CacheDirectory {
    fn get_file_handle(&self, path: &Path) -> Result<Arc<dyn FileHandle>, OpenReadError> {
        Ok(Arc::new(self.load(path).map_err(read_error(path))?))
    }

    fn delete(&self, path: &Path) -> Result<(), DeleteError> {
        self.change(path, |path| fs::remove_file(path)).map_err(|error| match error.kind() {
            ErrorKind::NotFound => DeleteError::FileDoesNotExist(path.into()),
            _ => DeleteError::IoError { io_error: error.into(), filepath: path.into() },
        })
    }

    fn exists(&self, path: &Path) -> Result<bool, OpenReadError> {
        fs::exists(self.root.join(path)).map_err(read_error(path))
    }

    fn open_write(&self, path: &Path) -> Result<WritePtr, OpenWriteError> {
        let file = self.change(path, |path| private_file().create_new(true).open(path));
        let file = file.map_err(|error| OpenWriteError::wrap_io_error(error, path.into()))?;
        Ok(BufWriter::with_capacity(64 * 1024, Box::new(Unsynced(file))))
    }

    fn atomic_read(&self, path: &Path) -> Result<Vec<u8>, OpenReadError> {
        fs::read(self.root.join(path)).map_err(read_error(path))
    }

    fn atomic_write(&self, path: &Path, data: &[u8]) -> io::Result<()> {
        self.change(path, |path| replace_file(path, data))
    }

    fn sync_directory(&self) -> io::Result<()> {
        Ok(())
    }

    fn acquire_lock(&self, _: &Lock) -> Result<DirectoryLock, LockError> {
        Ok(Box::new(()).into())
    }

    fn watch(&self, _: WatchCallback) -> tantivy::Result<WatchHandle> {
        Ok(WatchHandle::empty())
    }
}

struct Unsynced(File);

impl Write for Unsynced {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl TerminatingWrite for Unsynced {
    fn terminate_ref(&mut self, _: AntiCallToken) -> io::Result<()> {
        self.flush()
    }
}
