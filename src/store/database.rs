//! One connection: how it is opened, and how a batch of orders becomes one transaction.

use std::{
    collections::HashMap,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use futures_executor::block_on;
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use sqlx::{
    Any, AnyConnection, Connection, FromRow, SqlSafeStr,
    any::{AnyArguments, AnyRow},
    migrate::{Migration, MigrationType, Migrator},
};

use super::{Done, Order, Outcome, secrets};
use crate::protocol::Refusal;

const MIGRATIONS: [&str; 3] = [
    include_str!("migrations/0001_rooms.sql"),
    include_str!("migrations/0002_replays.sql"),
    include_str!("migrations/0003_services.sql"),
];

/// Each commit is synced to the disk, on macOS too. The host gives up on a locked file before this does.
const SQLITE_SETUP: &str = "PRAGMA busy_timeout = 60000; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA journal_size_limit = 67108864";

#[derive(Debug, thiserror::Error)]
pub(crate) enum StoreError {
    #[error(transparent)]
    Sql(#[from] sqlx::Error),
    #[error("{0}; was it made by a newer Heronry?")]
    Migration(#[from] sqlx::migrate::MigrateError),
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("stored JSON is damaged: {0}")]
    Json(#[from] serde_json::Error),
    #[error("{0}")]
    Refused(String),
}

/// An error fails the whole transaction. A refusal has written nothing, and fails only its order.
pub(super) type Step<T = Outcome> = Result<T, StoreError>;
pub(super) type Query<'a> = sqlx::query::Query<'a, Any, AnyArguments>;

/// A query with its arguments.
macro_rules! sql {
    ($text:expr $(, $argument:expr)* $(,)?) => { sqlx::query($text)$(.bind($argument))* };
}
pub(super) use sql;

pub(super) fn millis(time: Duration) -> i64 {
    time.as_millis().try_into().unwrap_or(i64::MAX)
}

/// A path as part of a URL.
pub(super) fn escape(path: &Path) -> impl std::fmt::Display {
    percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC)
}

pub(crate) fn database_path(data: &Path) -> PathBuf {
    data.join("store.sqlite")
}

/// While this lives, no other process serves from or restores into the data folder.
pub(crate) struct Lock {
    _file: File,
}

impl Lock {
    pub fn take(data: &Path) -> Step<Self> {
        fs::create_dir_all(data)?;
        let file = File::create(data.join("lock"))?;
        match file.try_lock() {
            Ok(()) => Ok(Self { _file: file }),
            Err(fs::TryLockError::WouldBlock) => Err(StoreError::Refused(
                "another server is using it; stop that one, or pass another --data".into(),
            )),
            Err(fs::TryLockError::Error(error)) => Err(error.into()),
        }
    }
}

/// For tests: counts the statements, and fails those in a range.
#[derive(Default)]
pub(crate) struct Sabotage {
    pub steps: u64,
    pub failing: std::ops::Range<u64>,
}

pub(crate) struct Database {
    connection: AnyConnection,
    /// By game: no fewer than the rooms that clients have named, and when they were last counted.
    pub(super) named_rooms: HashMap<String, (i64, Duration)>,
    /// The size of all replays, unless it must be added up again.
    pub(super) replay_bytes: Option<i64>,
    /// Whether rounds' results are kept for a webhook.
    pub has_webhook: bool,
    pub sabotage: Sabotage,
}

impl Database {
    /// Makes it if need be, readable by its owner only, and brings its tables up to date.
    pub fn open(path: &Path) -> Step<Self> {
        if !path.exists() {
            super::write_new(path, |_| Ok(()))?;
        }
        block_on(async { Self::attach(path, "rw").await?.prepare().await })
    }

    /// To look at one that a server may be using.
    pub fn read_only(path: &Path) -> Step<Self> {
        // SQLite would say only that it cannot open it.
        File::open(path)?;
        block_on(Self::attach(path, "ro"))
    }

    pub fn in_memory() -> Step<Self> {
        block_on(async { Self::connect("sqlite::memory:").await?.prepare().await })
    }

    async fn attach(path: &Path, mode: &str) -> Step<Self> {
        Self::connect(&format!("sqlite:{}?mode={mode}", escape(path))).await
    }

    async fn connect(url: &str) -> Step<Self> {
        sqlx::any::install_default_drivers();
        Ok(Self {
            connection: AnyConnection::connect(url).await?,
            named_rooms: HashMap::new(),
            replay_bytes: None,
            has_webhook: false,
            sabotage: Sabotage::default(),
        })
    }

    async fn prepare(mut self) -> Step<Self> {
        sqlx::raw_sql(SQLITE_SETUP).execute(&mut self.connection).await?;
        let migration = |(version, text): (i64, &'static str)| {
            Migration::new(version, "".into(), MigrationType::Simple, text.into_sql_str(), false)
        };
        Migrator::with_migrations((1..).zip(MIGRATIONS).map(migration).collect())
            .run(&mut self.connection)
            .await?;
        Ok(self)
    }

    /// A server starts. The rooms that the last one had awake are due at once. Gives the key that players'
    /// tokens are signed with: it is here so that a backup keeps their identities.
    pub fn take_over(&mut self, now: Duration) -> Step<String> {
        block_on(async {
            self.run(sql!(
                "UPDATE rooms SET slept_at = $1, wake_at = 0 WHERE slept_at IS NULL",
                millis(now)
            ))
            .await?;
            self.run(sql!(
                "INSERT INTO secrets VALUES ('signing-key', $1) ON CONFLICT DO NOTHING",
                secrets::fresh()
            ))
            .await?;
            Ok(self
                .one::<(String,)>(sql!("SELECT value FROM secrets WHERE name = 'signing-key'"))
                .await?
                .ok_or(sqlx::Error::RowNotFound)?
                .0)
        })
    }

    /// Everything is in the file itself afterwards.
    pub fn close(self) -> Step<()> {
        Ok(block_on(self.connection.close())?)
    }

    fn step(&mut self) -> Step<()> {
        self.sabotage.steps += 1;
        match self.sabotage.failing.contains(&(self.sabotage.steps - 1)) {
            true => Err(StoreError::Refused("a test has made it fail".into())),
            false => Ok(()),
        }
    }

    /// Gives the number of rows changed.
    pub(super) async fn run(&mut self, query: Query<'_>) -> Step<u64> {
        self.step()?;
        Ok(query.execute(&mut self.connection).await?.rows_affected())
    }

    pub(super) async fn all<T: for<'a> FromRow<'a, AnyRow>>(
        &mut self,
        query: Query<'_>,
    ) -> Step<Vec<T>> {
        self.step()?;
        Ok(query
            .fetch_all(&mut self.connection)
            .await?
            .iter()
            .map(T::from_row)
            .collect::<Result<_, _>>()?)
    }

    pub(super) async fn one<T: for<'a> FromRow<'a, AnyRow>>(
        &mut self,
        query: Query<'_>,
    ) -> Step<Option<T>> {
        Ok(self.all(query).await?.pop())
    }

    /// For a query that gives one number.
    pub(super) async fn number(&mut self, query: Query<'_>) -> Step<i64> {
        Ok(self.one::<(i64,)>(query).await?.ok_or(sqlx::Error::RowNotFound)?.0)
    }

    /// Carries the orders out with one sync of the disk. If that fails, each is tried alone, so that one
    /// room's trouble is not another's. A commit that has landed after all is then refused by its fence.
    pub fn carry_out(&mut self, orders: &[Order]) -> Vec<Outcome> {
        block_on(self.transaction(orders)).unwrap_or_else(|error| {
            self.replay_bytes = None;
            // SQLite may have rolled back already.
            block_on(sql!("ROLLBACK").execute(&mut self.connection)).ok();
            match orders {
                [_] => vec![Err(Refusal::StoreFailed(error.to_string()))],
                _ => orders.chunks(1).flat_map(|alone| self.carry_out(alone)).collect(),
            }
        })
    }

    async fn transaction(&mut self, orders: &[Order]) -> Step<Vec<Outcome>> {
        self.run(sql!("BEGIN IMMEDIATE")).await?;
        let mut outcomes = Vec::with_capacity(orders.len());
        for order in orders {
            outcomes.push(match order {
                Order::Open { key, making, is_persistent, now } => {
                    self.open_room(key, making.as_ref(), *is_persistent, *now).await?
                }
                Order::Commit { key, epoch, commit, kept_saves } => {
                    self.commit(key, *epoch, commit, *kept_saves).await?
                }
                Order::Take { key, epoch, player, from } => {
                    self.take_character(key, *epoch, player, from.as_deref()).await?
                }
                Order::Due { game, now, most } => self.due(game, *now, *most).await?,
                Order::Expire { game, slept_by, spares_worlds } => Ok(self
                    .expire(game, *slept_by, *spares_worlds)
                    .await
                    .map(|()| Done::Nothing)?),
                Order::Evict(keep) => Ok(self.evict(*keep).await.map(|()| Done::Nothing)?),
                Order::Mail { key, after } => Ok(Done::Mail(self.mail(key, *after).await?)),
                Order::Record { key, footage, shelving, now } => {
                    self.record(key, footage, *shelving, *now).await?
                }
                Order::ReadReplay { id, from, is_operator, now } => self
                    .read_replay(*id, *from, *is_operator, *now)
                    .await?
                    .map(|(page, next)| Done::Replay(page, next)),
                Order::CloseMatch(id, now) => {
                    self.close_match(*id, *now).await?;
                    Ok(Done::Nothing)
                }
                Order::SweepReplays(now) => {
                    Ok(self.sweep_replays(*now).await.map(|()| Done::Nothing)?)
                }
                Order::Blame(key, letter) => self.blame_letter(key, *letter).await?,
                Order::Ask { key, request, now } => {
                    self.serve(key, request, *now).await?.map(Done::Json)
                }
                Order::Vet { game, player, guest, queue, now } => {
                    self.vet_player(game, player, guest.as_ref(), queue.as_deref(), *now).await?
                }
                Order::Unban { game, player, room } => {
                    self.unban(game, player, room.as_deref()).await?
                }
                Order::Recheck { key, players, now } => self.recheck(key, players, *now).await?,
                Order::SweepServices(now) => self.sweep_services(*now).await?,
                Order::Export(player) => self.export(player).await?,
                Order::Erase(player) => self.erase(player).await?,
                Order::DueDeliveries { now, most } => self.due_deliveries(*now, *most).await?,
                Order::Delivered(id) => self.strike_delivery(id).await?,
                Order::ListAsleep => self.asleep().await?,
                Order::ListReplays(now) => self.newest_replays(*now).await?,
                Order::Ping => Ok(Done::Nothing),
                Order::Saves(key) => self.list_saves(key).await?,
                Order::ChooseSave { key, number, is_forced } => {
                    self.choose_save(key, *number, *is_forced).await?
                }
                Order::Replace { key, with, now } => self.replace(key, *with, *now).await?,
            });
        }
        self.run(sql!("COMMIT")).await?;
        // A disk can report a failure for what it has written.
        self.step().map(|()| outcomes)
    }
}
