//! Letters between a game's rooms. One is sent with its tick's commit, waits in the store, and is struck
//! off by a commit of the room that has read it.

use std::any::TypeId;

use bevy_app::App;
use bevy_ecs::prelude::*;
use bytes::Bytes;

use super::{
    load::{Reader, Value},
    table::{self, Types},
};
use crate::{
    protocol::{
        Payload, Refusal, codec, limits,
        save::{Commit, Letter, ROOM_KEY, Rows},
        schema::short_name,
        stored::StoredType,
    },
    room::{Fault, faults, hooks::note_mistake},
};

/// Another room of this game has sent this one a letter.
#[derive(Event, Clone, Debug)]
pub struct FromRoom<M: Payload> {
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
    /// `NoSuchRoom` or `MailboxFull`.
    pub why: Refusal,
}

pub(super) struct LetterType {
    pub form: StoredType,
    announce: fn(&mut World, Letter, &[u8]) -> Result<(), String>,
}

/// What the next commit must carry.
#[derive(Resource, Default)]
pub(super) struct Correspondence {
    /// Those not known to have landed, and how many came before.
    sent: Vec<(String, Bytes)>,
    before: u64,
    read: Option<u64>,
    pub has_news: bool,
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
    let announce = |world: &mut World, Letter { room, returned, .. }, mut bytes: &[u8]| {
        let message: M = codec::take_stored(&mut bytes)?;
        match returned {
            None => world.trigger(FromRoom { room, message }),
            Some(why) => world.trigger(Returned { room, message, why }),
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
pub(in crate::room) fn send<M: Payload>(world: &mut World, room: String, message: &M) {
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
    let mut correspondence = world.resource_mut::<Correspondence>();
    correspondence.sent.push((room, rows.finish(None, &types.describe([number]))));
    correspondence.has_news = true;
}

/// None for a type that the game discards.
fn open<'a>(types: &'a Types, letter: &Letter) -> Result<Option<(&'a LetterType, Value)>, String> {
    if letter.sheet.is_empty() {
        return Err("it fails its checksum".into());
    }
    let mut content = None;
    Reader::new(types).read(&letter.sheet, |_, number, value| {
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
        open(&types, letter)
            .map(drop)
            .map_err(|cause| format!("in a letter from {:?}, {cause}", letter.room))
    })
}

pub(in crate::room) fn read(world: &mut World, letter: Letter) {
    let (types, mut correspondence) =
        (table::of(world), world.get_resource_or_init::<Correspondence>());
    (correspondence.read, correspondence.has_news) = (Some(letter.number), true);
    let announced = open(&types, &letter).and_then(|content| {
        content.map_or(Ok(()), |(kind, value)| (kind.announce)(world, letter, &value))
    });
    if let Err(message) = announced {
        faults::report(world, Fault { kind: "refused_saves", source: "a letter".into(), message });
    }
    world.flush();
}
