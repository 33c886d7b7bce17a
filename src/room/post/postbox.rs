//! One seat's post: what waits for the next round, and what is kept until its client has it.

use std::{borrow::Cow, collections::VecDeque, sync::Arc};

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::{
    protocol::{
        NetId, SeatId,
        bucket::Bucket,
        limits,
        message::{Item, ToClient},
        schema,
        shape::{self, References},
    },
    room::{
        RoomInfo,
        interest::Delivery,
        mail::Outbox,
        seats::{Seat, Seats},
    },
};

/// What keeping a message costs beside its bytes.
const KEEPING_BYTES: usize = size_of::<Bytes>();

pub(super) struct Letter {
    message: ToClient,
    references: References,
    /// For every reader that sees all that it refers to.
    item: Item,
    /// Only those who see this entity get it.
    about: Option<NetId>,
}

fn wrap(message: &ToClient, is_reliable: bool) -> Item {
    if is_reliable { Item::reliable(message) } else { Item::loose(message) }
}

impl Letter {
    pub fn new(
        message: ToClient,
        references: References,
        is_reliable: bool,
        about: Option<NetId>,
    ) -> Self {
        Self { item: wrap(&message, is_reliable), message, references, about }
    }

    /// Zero for one that is not kept.
    fn kept_bytes(&self) -> usize {
        match &self.item {
            Item::Reliable(bytes) if self.message.is_kept() => bytes.len() + KEEPING_BYTES,
            _ => 0,
        }
    }

    fn item_for(&self, sees: &impl Fn(NetId) -> bool) -> Item {
        if self.references.is_empty() {
            return self.item.clone();
        }
        let mut message = self.message.clone();
        let Some(bytes) = message.payload_mut() else { return self.item.clone() };
        let Cow::Owned(blanked) = shape::blank_unseen(bytes, &self.references, sees) else {
            return self.item.clone();
        };
        *bytes = blanked.into();
        wrap(&message, matches!(self.item, Item::Reliable(_)))
    }
}

#[derive(Serialize, Deserialize)]
pub(in crate::room) struct StoredPost {
    handled: u64,
    unread: Option<Unread>,
}

#[derive(Serialize, Deserialize)]
struct Unread {
    protocol: String,
    before: u64,
    messages: Vec<Bytes>,
}

#[derive(Default)]
pub(in crate::room) struct Postbox {
    /// Each with whether the seat saw what it is about, when it was sent. While the seat has no link they
    /// stay here, since only a view can say what they may name.
    waiting: VecDeque<(Arc<Letter>, bool)>,
    waiting_bytes: usize,
    is_listed: bool,
    kept: VecDeque<Bytes>,
    kept_bytes: usize,
    pub kept_before: u64,
    /// The number of the last request taken from the seat, and of the last question put to it.
    pub handled: u64,
    pub(super) asked: u64,
    /// Two for each lane: reliable, then not. They outlast a link, so that reconnecting refills nothing.
    pub(super) buckets: Vec<Bucket>,
}

impl Postbox {
    /// The client has had this many kept messages.
    pub fn received(&mut self, count: u64) {
        while self.kept_before < count && self.drop_oldest() {}
    }

    fn drop_oldest(&mut self) -> bool {
        let Some(bytes) = self.kept.pop_front() else { return false };
        self.kept_bytes -= bytes.len() + KEEPING_BYTES;
        self.kept_before += 1;
        true
    }

    /// What a new link must carry first. Questions to the old one have lapsed.
    pub fn resume(&mut self) -> impl Iterator<Item = Item> {
        self.waiting.retain(|(letter, _)| letter.kept_bytes() > 0);
        self.kept.iter().cloned().map(Item::Reliable)
    }

    /// Unread messages are stored only when the room ends in order. A crash loses them, and the client is told.
    pub fn store(&self, info: &RoomInfo) -> StoredPost {
        let unread = info.life.ending.is_some().then(|| {
            let waiting = self
                .waiting
                .iter()
                .map(|(letter, _)| letter)
                .filter(|letter| letter.about.is_none() && letter.kept_bytes() > 0);
            let waiting = waiting.filter_map(|letter| {
                if let Item::Reliable(bytes) = letter.item_for(&|_| false) {
                    Some(bytes)
                } else {
                    None
                }
            });
            Unread {
                protocol: schema::hash(&info.blueprint.registry.fingerprint),
                before: self.kept_before,
                messages: self.kept.iter().cloned().chain(waiting).collect(),
            }
        });
        StoredPost { handled: self.handled, unread }
    }

    pub fn restore(stored: StoredPost, info: &RoomInfo) -> Self {
        // Past any number that an earlier epoch can have reached.
        let fresh = info.epoch << 32;
        let mut post =
            Self { handled: stored.handled, asked: fresh, kept_before: fresh, ..Self::default() };
        let is_in_order = info.life.woke.is_some_and(|woke| !woke.after_crash);
        if let Some(unread) = stored.unread.filter(|unread| {
            is_in_order && unread.protocol == schema::hash(&info.blueprint.registry.fingerprint)
        }) {
            post.kept_before = unread.before;
            unread.messages.into_iter().for_each(|bytes| post.keep(bytes));
        }
        post
    }

    /// Bounds what a seat without a link holds.
    fn trim(&mut self) {
        while self.kept_bytes + self.waiting_bytes > limits::KEPT_BYTES {
            if self.drop_oldest() {
                continue;
            }
            let Some((letter, _)) = self.waiting.pop_front() else { break };
            self.waiting_bytes -= letter.kept_bytes();
            self.kept_before += u64::from(letter.about.is_none() && letter.kept_bytes() > 0);
        }
    }

    fn keep(&mut self, bytes: Bytes) {
        self.kept_bytes += bytes.len() + KEEPING_BYTES;
        self.kept.push_back(bytes);
        while self.kept_bytes > limits::KEPT_BYTES && self.drop_oldest() {}
    }
}

pub(super) fn put(seats: &mut Seats, id: SeatId, letter: Arc<Letter>, saw: bool) {
    let Some(seat) =
        seats.get_mut(id).filter(|seat| seat.class != crate::room::seats::Class::Agent)
    else {
        return;
    };
    if seat.connection.is_some() || letter.kept_bytes() > 0 {
        seat.post.waiting_bytes += letter.kept_bytes();
        seat.post.waiting.push_back((letter, saw));
    }
    if seat.connection.is_none() {
        seat.post.trim();
    }
    list(seats, id);
}

/// Has the next round deliver what waits for the seat, if it has a link.
pub(in crate::room) fn list(seats: &mut Seats, id: SeatId) {
    let seat = seats.get_mut(id).filter(|seat| seat.connection.is_some());
    if seat.is_some_and(|seat| !std::mem::replace(&mut seat.post.is_listed, true)) {
        seats.with_post.push(id);
    }
}

/// Returns whether there was anything.
pub(in crate::room) fn deliver_all(
    seats: &mut Seats,
    delivery: &Delivery,
    outbox: &mut Outbox,
) -> bool {
    let has_any = !seats.with_post.is_empty();
    while let Some(id) = seats.with_post.pop() {
        seats.get_mut(id).into_iter().for_each(|seat| deliver(seat, delivery, outbox));
    }
    has_any
}

pub(in crate::room) fn deliver(seat: &mut Seat, delivery: &Delivery, outbox: &mut Outbox) {
    seat.post.is_listed = false;
    let Some(connection) = &seat.connection else { return };
    let sees = |id| delivery.shows(&connection.viewer, id);
    seat.post.waiting_bytes = 0;
    while let Some((letter, saw)) = seat.post.waiting.pop_front() {
        if letter.about.is_none_or(|id| sees(id) || (saw && !delivery.has(id))) {
            let item = letter.item_for(&sees);
            if let (Item::Reliable(bytes), true) = (&item, letter.message.is_kept()) {
                seat.post.keep(bytes.clone());
            }
            outbox.items.push((connection.link, item));
        }
    }
}
