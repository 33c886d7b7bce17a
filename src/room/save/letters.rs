//! Letters between a game's rooms. One is sent with its tick's commit, waits in the store, and is struck
//! off by a commit of the room that has read it. What is published has the same form, and is not stored.

use std::{any::TypeId, cell::Cell};

use bevy_app::App;
use bevy_ecs::prelude::*;
use bytes::Bytes;

use super::{
    load::{Reader, Value},
    table::{self, Types},
};
use crate::{
    protocol::{
        Payload, Refusal,
        bucket::Bucket,
        codec, limits,
        save::{Commit, Letter, ROOM_KEY, Rows},
        schema::short_name,
        stored::StoredType,
    },
    room::{
        Fault, RoomInfo, faults,
        hooks::note_mistake,
        mail::{Bulletin, Outbox, Report},
    },
};

/// Another room of this game has sent this one a letter.
#[derive(Event, Clone, Debug)]
pub struct FromRoom<M: Payload> {
    /// It rises with each letter to this room. One that is read again, after a crash has undone the first
    /// reading, has the same.
    pub id: u64,
    /// The sender's name, as the server knows it.
    pub room: String,
    /// What it sent.
    pub message: M,
}

/// Another room has published on one of the channels in this room's [`Door`](crate::room::Door).
#[derive(Event, Clone, Debug)]
pub struct Published<M: Payload> {
    /// On which.
    pub channel: String,
    /// The sender's name, as the server knows it.
    pub room: String,
    /// What it sent.
    pub message: M,
}

/// A letter of this room's could not be delivered, and has come back.
#[derive(Event, Clone, Debug)]
pub struct Returned<M: Payload> {
    /// Whom it was for.
    pub room: String,
    /// What was sent.
    pub message: M,
    /// `NoSuchRoom`, `MailboxFull` or `Undeliverable`.
    pub why: Refusal,
}

pub(super) struct LetterType {
    pub form: StoredType,
    announce: fn(&mut World, String, Carrier, &[u8]) -> Result<(), String>,
}

enum Carrier {
    Letter(u64),
    Returned(Refusal),
    Channel(String),
}

thread_local! {
    // A panic takes the world with it.
    static LAST_READ: Cell<Option<u64>> = const { Cell::new(None) };
}

/// The number of the last letter that the tick on this thread began to read.
pub(in crate::room) fn take_last_read() -> Option<u64> {
    LAST_READ.take()
}

/// What the next commit must carry.
#[derive(Resource, Default)]
pub(super) struct Correspondence {
    /// Those not known to have landed, and how many came before.
    sent: Vec<(String, Bytes)>,
    before: u64,
    read: Option<u64>,
    pub has_news: bool,
    published: Bucket,
}

impl Correspondence {
    /// Gives how many have been sent in all.
    pub fn add_to(&mut self, commit: &mut Commit) -> u64 {
        (commit.letters, commit.letters_before, commit.read) =
            (self.sent.clone(), self.before, self.read);
        let all = self.before + self.sent.len() as u64;
        // If a persistent room's commit fails, the room goes with it.
        if commit.follows.is_some() {
            self.landed(all);
        }
        all
    }

    pub fn landed(&mut self, all: u64) {
        self.sent.drain(..all.saturating_sub(self.before) as usize);
        self.before = self.before.max(all);
    }

    pub fn has_had_any(&self) -> bool {
        self.read.is_some() || self.before > 0 || !self.sent.is_empty()
    }
}

pub(super) fn declare<M: Payload>(app: &mut App) {
    let announce = |world: &mut World, room, carrier, mut bytes: &[u8]| {
        let message: M = codec::take_stored(&mut bytes)?;
        match carrier {
            Carrier::Letter(id) => world.trigger(FromRoom { id, room, message }),
            Carrier::Returned(why) => world.trigger(Returned { room, message, why }),
            Carrier::Channel(channel) => world.trigger(Published { channel, room, message }),
        }
        Ok(())
    };
    app.init_resource::<Correspondence>();
    match StoredType::of::<M, M>() {
        Ok(form) if form.has_references => note_mistake(
            app,
            format!(
                "the letter `{}` cannot hold a `NetId`, which means nothing in another room",
                form.name
            ),
        ),
        Ok(form) if table::edit(app).letters.iter().any(|known| known.form.id == form.id) => {}
        Ok(form) => table::edit(app).letters.push(LetterType { form, announce }),
        Err(mistake) => note_mistake(app, mistake),
    }
}

/// # Panics
///
/// If it cannot go. The tick is then undone, and whatever the letter carried is not lost.
fn pack<M: Payload>(world: &World, message: &M) -> Bytes {
    let (types, name) = (table::of(world), short_name::<M>());
    let index = types.letters.iter().position(|letter| letter.form.id == TypeId::of::<M>());
    let number = (types.columns.len()
        + index.unwrap_or_else(|| {
            panic!("`{name}` is sent to a room, which needs `app.letter::<{name}>()`")
        })) as u16;
    let mut rows = Rows::default();
    rows.write(ROOM_KEY, number, |out| codec::encode_into(message, out).map(|()| true))
        .unwrap_or_else(|cause| panic!("`{name}` does not encode: {cause}"));
    assert!(
        rows.0.len() <= limits::LETTER_BYTES,
        "a letter has at most {} bytes, and this `{name}` has {}",
        limits::LETTER_BYTES,
        rows.0.len()
    );
    rows.finish(None, &types.describe([number]))
}

pub(in crate::room) fn send<M: Payload>(world: &mut World, room: String, message: &M) {
    let sheet = pack(world, message);
    let mut correspondence = world.resource_mut::<Correspondence>();
    correspondence.sent.push((room, sheet));
    correspondence.has_news = true;
}

pub(in crate::room) fn publish<M: Payload>(world: &mut World, channel: String, message: &M) {
    let (sheet, info) = (pack(world, message), world.resource::<RoomInfo>());
    let (room, now) = (info.name.clone(), info.now.as_secs_f64());
    if world.resource_mut::<Correspondence>().published.take(limits::PUBLISHED, now, 1.0) {
        world.resource_mut::<Outbox>().reports.push(Report::Publish(Bulletin {
            channel,
            room,
            sheet,
        }));
    } else {
        let message = format!("a room publishes at most {} a second", limits::PUBLISHED.refill);
        faults::report(
            world,
            Fault { kind: "unsent_messages", source: short_name::<M>(), message },
        );
    }
}

/// None for a type that the game discards.
fn open<'a>(types: &'a Types, sheet: &[u8]) -> Result<Option<(&'a LetterType, Value)>, String> {
    if sheet.is_empty() {
        return Err("it fails its checksum".into());
    }
    let mut content = None;
    Reader::new(types).read(sheet, |_, number, value| {
        let kind = usize::from(number)
            .checked_sub(types.columns.len())
            .and_then(|index| types.letters.get(index));
        content = Some(kind.ok_or("its type is no longer given to `app.letter`")?).zip(value);
        Ok(())
    })?;
    Ok(content)
}

/// Whether this build can read them all.
pub(in crate::room) fn check(world: &World, mail: &[Letter]) -> Result<(), String> {
    let types = table::of(world);
    mail.iter().try_for_each(|letter| {
        open(&types, &letter.sheet)
            .map(drop)
            .map_err(|cause| format!("in a letter from {:?}, {cause}", letter.room))
    })
}

pub(in crate::room) fn read(world: &mut World, Letter { number, room, returned, sheet }: Letter) {
    let mut correspondence = world.get_resource_or_init::<Correspondence>();
    (correspondence.read, correspondence.has_news) = (Some(number), true);
    LAST_READ.set(Some(number));
    announce(world, room, returned.map_or(Carrier::Letter(number), Carrier::Returned), &sheet);
}

pub(in crate::room) fn hear(world: &mut World, Bulletin { channel, room, sheet }: &Bulletin) {
    announce(world, room.clone(), Carrier::Channel(channel.clone()), sheet);
}

fn announce(world: &mut World, room: String, carrier: Carrier, sheet: &[u8]) {
    let types = table::of(world);
    let announced = open(&types, sheet).and_then(|content| {
        content.map_or(Ok(()), |(kind, value)| (kind.announce)(world, room, carrier, &value))
    });
    if let Err(message) = announced {
        faults::report(world, Fault { kind: "refused_saves", source: "a letter".into(), message });
    }
    world.flush();
}
