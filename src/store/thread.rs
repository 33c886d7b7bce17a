//! The thread that owns a server's database. Orders that come during one commit make up the next.

use std::{io, sync::mpsc, thread};

use super::{Database, Lock, Order, Outcome};

const BATCH: usize = 1_024;

/// It has no thread until [`Self::spawn`].
pub(crate) struct StoreThread {
    orders: mpsc::Receiver<Order>,
}

impl StoreThread {
    pub fn new() -> (mpsc::Sender<Order>, Self) {
        let (sender, orders) = mpsc::channel();
        (sender, Self { orders })
    }

    /// It ends, and lets the folder go, when the sender is dropped.
    pub fn spawn(
        self,
        mut database: Database,
        lock: Lock,
        mut answer: impl FnMut(Vec<Outcome>) + Send + 'static,
    ) -> io::Result<thread::JoinHandle<()>> {
        thread::Builder::new().name("heronry-store".into()).spawn(move || {
            while let Ok(first) = self.orders.recv() {
                let batch: Vec<_> =
                    [first].into_iter().chain(self.orders.try_iter().take(BATCH)).collect();
                answer(database.carry_out(&batch));
            }
            if let Err(error) = database.close() {
                tracing::warn!(%error, "the store did not close cleanly");
            }
            drop(lock);
        })
    }
}
