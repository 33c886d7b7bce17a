//! Clips as files, and the thread that writes them.

use std::{
    fs::{self, File},
    io::{self, BufReader, ErrorKind},
    path::{Path, PathBuf},
    sync::{Arc, mpsc},
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use parking_lot::Mutex;

use crate::protocol::{
    ClipId, Refusal,
    replay::{self, ReplayError, ReplayHeader, ReplayReader, Segment},
};

const ENDING: &str = "replay";
const KEPT_FOR: Duration = Duration::from_secs(30 * 86_400);
const SWEEP_EVERY: Duration = Duration::from_secs(60);
const WAITING_CLIPS: usize = 256;

#[derive(Clone)]
pub(crate) struct ClipFolder(PathBuf);

impl ClipFolder {
    pub fn new(data: &Path) -> Self {
        Self(data.join("replays"))
    }

    pub fn path(&self, id: ClipId) -> PathBuf {
        self.0.join(format!("{id}.{ENDING}"))
    }

    pub fn paths(&self) -> io::Result<Vec<PathBuf>> {
        let entries = match fs::read_dir(&self.0) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries?,
        };
        let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
        paths.retain(|path| path.extension().is_some_and(|ending| ending == ENDING));
        Ok(paths)
    }

    pub fn open(path: &Path) -> Result<ReplayReader<BufReader<File>>, ReplayError> {
        ReplayReader::open(BufReader::new(File::open(path)?))
    }

    /// Deletes what has expired, and returns the size of the rest.
    fn sweep(&self) -> io::Result<u64> {
        let mut bytes = 0;
        for path in self.paths()? {
            let metadata = fs::metadata(&path)?;
            if metadata.modified()?.elapsed().is_ok_and(|age| age > KEPT_FOR) {
                fs::remove_file(&path)?;
            } else {
                bytes += metadata.len();
            }
        }
        Ok(bytes)
    }
}

struct Order {
    header: ReplayHeader,
    segments: Vec<Arc<Segment>>,
    done: Box<dyn FnOnce(Result<(), Refusal>) + Send>,
}

pub(crate) struct ClipWriter(Mutex<Option<(mpsc::SyncSender<Order>, JoinHandle<()>)>>);

impl ClipWriter {
    pub fn start(folder: ClipFolder, quota_bytes: u64) -> io::Result<Self> {
        let (orders, taken) = mpsc::sync_channel(WAITING_CLIPS);
        let mut shelf =
            Shelf { folder, quota_bytes, used_bytes: 0, swept: None, is_failing: false };
        let thread = thread::Builder::new()
            .name("heronry-clips".into())
            .spawn(move || taken.into_iter().for_each(|order| shelf.fill(order)))?;
        Ok(Self(Mutex::new(Some((orders, thread)))))
    }

    /// Calls `done` once, on any thread.
    pub fn save(
        &self,
        header: ReplayHeader,
        segments: Vec<Arc<Segment>>,
        done: impl FnOnce(Result<(), Refusal>) + Send + 'static,
    ) {
        let order = Order { header, segments, done: Box::new(done) };
        let refused = match &*self.0.lock() {
            Some((orders, _)) => orders.try_send(order).err().map(
                |(mpsc::TrySendError::Full(order) | mpsc::TrySendError::Disconnected(order))| order,
            ),
            None => Some(order),
        };
        if let Some(order) = refused {
            (order.done)(Err(Refusal::StoreFailed("too many clips wait to be written".into())));
        }
    }

    /// Waits until every clip that was taken is written.
    pub fn finish(&self) {
        let running = self.0.lock().take();
        if let Some((orders, thread)) = running {
            drop(orders);
            // Its panic has been printed already.
            thread.join().ok();
        }
    }
}

struct Shelf {
    folder: ClipFolder,
    quota_bytes: u64,
    used_bytes: u64,
    swept: Option<Instant>,
    is_failing: bool,
}

impl Shelf {
    fn fill(&mut self, order: Order) {
        let result = self.write(&order).map_err(|error| Refusal::StoreFailed(error.to_string()));
        if let (Err(error), false) =
            (&result, std::mem::replace(&mut self.is_failing, result.is_err()))
        {
            tracing::error!(folder = %self.folder.0.display(), "clips are not being saved: {error}");
        }
        (order.done)(result);
    }

    fn write(&mut self, order: &Order) -> io::Result<()> {
        if self.swept.is_none_or(|swept| swept.elapsed() >= SWEEP_EVERY) {
            (self.used_bytes, self.swept) = (self.folder.sweep()?, Some(Instant::now()));
        }
        let mut bytes = Vec::new();
        replay::write(&mut bytes, &order.header, order.segments.iter().map(Arc::as_ref))?;
        if self.used_bytes + bytes.len() as u64 > self.quota_bytes {
            return Err(io::Error::other(
                "the folder is at its `replay_mib` limit; raise it or delete clips",
            ));
        }
        super::write_new(&self.folder.path(order.header.id), |file| {
            io::Write::write_all(file, &bytes)
        })?;
        self.used_bytes += bytes.len() as u64;
        Ok(())
    }
}
