//! What a room and the store hand each other, and the formats inside it. docs/storage.md describes
//! them.
//!
//! A *sheet* is a list of types and then rows of values. A character and a letter are each one sheet. A
//! *record* is a [`Head`] and a sheet: all of a room in a save, or one tick's changes in the journal.

use std::time::Duration;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::{PlayerId, Refusal, codec, service::Request};

/// The key of the rows that hold resources.
pub(crate) const ROOM_KEY: u64 = 0;
/// In place of a length: the value is gone.
const REMOVED: u32 = u32::MAX;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Head {
    pub epoch: u64,
    pub tick: u64,
    /// The wall time, and the room's own `Time`.
    pub now: Duration,
    pub elapsed: Duration,
    /// The room ended with this record.
    pub is_final: bool,
    /// What the room was first built from.
    pub seed: [u8; 32],
    pub counters: Counters,
    /// All of them in a save, and those that changed in the journal.
    pub timers: Vec<TimerRow>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Counters {
    /// ChaCha20's seed, stream and position.
    pub rng: ([u8; 32], u64, u128),
    pub last_id: u64,
    pub id_blocks: u64,
    pub last_key: u64,
    pub round_start: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct TimerRow {
    pub is_alarm: bool,
    pub name: String,
    /// The deadline and the period, unless it has fired or is cancelled.
    pub setting: Option<(Duration, Option<Duration>)>,
}

/// Says what the rows of a column hold, in this sheet and in later records until it is said again. A save also
/// names the types that it has no rows of, with no layout.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ColumnType {
    pub column: u16,
    pub name: String,
    pub layout: Bytes,
}

/// A key, a column, and the value or its removal.
pub(crate) type Row<'a> = (u64, u16, Option<&'a [u8]>);

#[derive(Default)]
pub(crate) struct Rows(pub Vec<u8>);

impl Rows {
    fn begin(&mut self, key: u64, column: u16, len: u32) {
        codec::put_varint(key, &mut self.0);
        codec::put_varint(column.into(), &mut self.0);
        self.0.extend(len.to_le_bytes());
    }

    /// With no value, it is a removal.
    pub fn set(&mut self, key: u64, column: u16, value: Option<&[u8]>) {
        self.begin(key, column, value.map_or(REMOVED, |value| value.len() as u32));
        self.0.extend_from_slice(value.unwrap_or_default());
    }

    /// Adds a row, unless `write` finds that there is no value.
    pub fn write(
        &mut self,
        key: u64,
        column: u16,
        write: impl FnOnce(&mut Vec<u8>) -> Result<bool, String>,
    ) -> Result<bool, String> {
        let before = self.0.len();
        self.begin(key, column, 0);
        let start = self.0.len();
        if !write(&mut self.0)? {
            self.0.truncate(before);
            return Ok(false);
        }
        let len = u32::try_from(self.0.len() - start).map_err(|_| "it is over 4 GiB")?;
        self.0[start - 4..start].copy_from_slice(&len.to_le_bytes());
        Ok(true)
    }

    /// A sheet, or with a head a record.
    pub fn finish(&self, head: Option<&Head>, types: &[ColumnType]) -> Bytes {
        let mut out = Vec::with_capacity(self.0.len() + 256);
        let begun = head.map_or(Ok(()), |head| codec::encode_into(head, &mut out));
        begun
            .and_then(|()| codec::encode_into(&types, &mut out))
            .expect("our own types always encode");
        out.extend_from_slice(&self.0);
        out.into()
    }
}

pub(crate) fn read_head(record: &mut &[u8]) -> Result<Head, String> {
    codec::take_stored(record)
}

pub(crate) fn read_sheet(
    mut sheet: &[u8],
) -> Result<(Vec<ColumnType>, impl Iterator<Item = Result<Row<'_>, String>>), String> {
    fn take_row<'a>(rest: &mut &'a [u8]) -> Option<Row<'a>> {
        let (key, column) = (codec::take_varint(rest)?, codec::take_varint(rest)?.try_into().ok()?);
        match u32::from_le_bytes(rest.split_off(..4)?.try_into().ok()?) {
            REMOVED => Some((key, column, None)),
            len => Some((key, column, Some(rest.split_off(..len as usize)?))),
        }
    }
    let types = codec::take_stored(&mut sheet)?;
    Ok((
        types,
        std::iter::from_fn(move || {
            (!sheet.is_empty())
                .then(|| take_row(&mut sheet).ok_or_else(|| "a row is cut short".into()))
        }),
    ))
}

/// Why a save was made, which decides how long it is kept.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::IntoStaticStr,
    strum::EnumString,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum SaveKind {
    /// By the clock, or at sleep, wake or stop. The last two are kept.
    Routine,
    /// The game asked for it.
    Asked,
    /// The last before a reset, a restore or a failure.
    Aside,
}

/// What becomes of a stored room after a commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Then {
    /// Until its first alarm, if it has one.
    Sleep(Option<Duration>),
    Delete,
    /// It sleeps, and wakes as a new room.
    SetAside,
}

#[derive(Clone, Debug)]
pub(crate) struct CharacterChange {
    pub player: PlayerId,
    /// None if it is as the store has it.
    pub sheet: Option<Bytes>,
    pub is_returned: bool,
}

/// One room's writes to the store, which land together or not at all.
#[derive(Clone, Debug, Default)]
pub(crate) struct Commit {
    pub tick: u64,
    pub now: Duration,
    /// Nobody may hear of this tick until it has landed.
    pub is_awaited: bool,
    /// The room has ended with it.
    pub is_last: bool,
    /// In a persistent room: how many records the journal had before this.
    pub follows: Option<u64>,
    pub record: Option<Bytes>,
    pub save: Option<(SaveKind, Bytes)>,
    pub characters: Vec<CharacterChange>,
    /// To which room, and the sheet.
    pub letters: Vec<(String, Bytes)>,
    /// How many the room has sent before those, in this epoch. An earlier commit may have had some of them.
    pub letters_before: u64,
    /// The number of the last letter that the room has read, if it has read any.
    pub read: Option<u64>,
    /// Writes to services, and the reads that followed them, by number. An earlier commit may have had some.
    pub requests: Vec<(u64, Request)>,
    /// The room will not ask again for the answer to any earlier request.
    pub oldest_request: u64,
    pub then: Option<Then>,
}

/// Recorded ticks to add to a stored replay, or to make one of.
#[derive(Clone, Debug)]
pub(crate) struct Footage {
    pub id: super::ReplayId,
    /// For a new one.
    pub header: Option<super::replay::ReplayHeader>,
    /// The last tick that the store should have already. It forgets any later, which a crash has undone.
    pub after: u64,
    pub until: u64,
    /// The first may be a longer form of the last that was sent.
    pub segments: Vec<std::sync::Arc<super::replay::Segment>>,
    pub is_shared: bool,
    pub is_over: bool,
    /// Its recording has ended early. This only says that it may now be watched.
    pub is_cut: bool,
}

/// A letter in a room's mailbox.
#[derive(Clone, Debug)]
pub(crate) struct Letter {
    pub number: u64,
    /// Its sender, or for one that has come back, whom it was for.
    pub room: String,
    pub returned: Option<Refusal>,
    /// Empty if it is damaged.
    pub sheet: Bytes,
}

/// All that the store has of a room, checksums passed.
#[derive(Clone, Debug, Default)]
pub(crate) struct Stored {
    pub epoch: u64,
    /// How many records the journal has had.
    pub records: u64,
    /// A save and the journal after it, or nothing for a new room.
    pub history: Vec<Bytes>,
    /// Those that it holds. A new one's sheet is empty.
    pub characters: Vec<(PlayerId, Bytes)>,
    pub mail: Vec<Letter>,
}
