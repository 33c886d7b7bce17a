//! Reading a client's view.

use bevy_ecs::prelude::*;
use bevy_math::Vec3;
use serde::de::DeserializeOwned;

use super::Client;
use crate::protocol::{
    CurrentMap, HostInput, Map, NetId, Ownership, Parent, Player, PlayerHost, Pose, SeatId,
    Teleports, WrittenPose, codec, registry::Kind, view::Held,
};

/// An entity as a client sees it.
#[derive(Clone, Copy)]
pub struct Seen<'a> {
    client: &'a Client,
    pub(super) held: &'a Held,
}

impl<'a> Seen<'a> {
    /// Its id, which is the same on every machine.
    pub fn id(&self) -> NetId {
        self.held.id
    }

    /// A declared component, decoded. A predicted one shows as predicted, and the client's
    /// own write shows until the server's value
    /// replaces it.
    pub fn get<T: Component + DeserializeOwned>(&self) -> Option<T> {
        codec::decode(self.bytes(self.client.registry().kind_of::<T>()?)?)
    }

    /// Whether [`get`](Self::get) would find it.
    pub fn has<T: Component>(&self) -> bool {
        self.client.registry().kind_of::<T>().and_then(|kind| self.bytes(kind)).is_some()
    }

    pub(super) fn bytes(&self, kind: Kind) -> Option<&'a [u8]> {
        let Client { writes, prediction, .. } = self.client;
        writes
            .shown(self.id(), kind)
            .or_else(|| prediction.shown(self.id(), kind))
            .or_else(|| self.held.bytes(kind))
    }

    /// Where to draw it, relative to its parent if it has one. That is at [`Client::view_tick`]; but a predicted
    /// body, what it launches and the obstacles that it meets are drawn in the client's own present.
    pub fn pose(&self) -> Option<Pose> {
        let Client { writes, session, prediction, terrain, now, .. } = self.client;
        if let Some(WrittenPose(pose)) = writes.shown(self.id(), Kind::POSE).and_then(codec::decode)
        {
            return Some(pose);
        }
        let (session, trail) = session.as_ref().zip(self.held.trail.as_ref())?;
        let predicted = prediction.is_active().then(|| {
            let tick = session.clock.tick(*now);
            let obstacle =
                || terrain.as_ref()?.track(self.id()).filter(|_| self.parent().is_none());
            prediction
                .pose(self.held, tick)
                .or_else(|| Some(obstacle()?.at(prediction.drawn_tick(tick))))
        });
        Some(predicted.flatten().unwrap_or_else(|| {
            session.drawing(*now).map_or(trail.newest.pose, |drawing| trail.drawn(drawing))
        }))
    }

    /// Its pose at the newest frame's tick, with no delay, prediction or smoothing.
    pub fn newest_pose(&self) -> Option<Pose> {
        Some(self.held.trail.as_ref()?.newest.at(self.client.session.as_ref()?.tick as f64))
    }

    /// Metres a second along its newest track. The client's own body is sent without one.
    pub fn velocity(&self) -> Vec3 {
        let track = self.held.trail.as_ref().map(|trail| trail.newest);
        track.map_or(Vec3::ZERO, |track| track.velocity * self.client.tick_rate() as f32)
    }

    /// The seat of its owner. None is the server. A player owns their own entity.
    pub fn owner(&self) -> Option<SeatId> {
        self.get::<Ownership>()
            .map(|ownership| ownership.seat)
            .or_else(|| self.get().map(|player: Player| player.seat()))
    }

    /// Whether this client's player owns it.
    pub fn is_mine(&self) -> bool {
        self.owner().is_some() && self.owner() == self.client.seat()
    }

    /// Its parent, if that is in view.
    pub fn parent(&self) -> Option<NetId> {
        self.get::<Parent>().map(|parent| parent.0).filter(|id| self.client.entity(*id).is_some())
    }

    /// The input that holds for this player. Only the host of a player-hosted room gets it.
    pub fn input<I: Default + DeserializeOwned + 'static>(&self) -> Option<I> {
        self.client.registry().input.as_ref().filter(|declared| declared.checked.is::<I>())?;
        self.get().map(|HostInput(bytes)| codec::decode(&bytes).unwrap_or_default())
    }

    /// Changes whenever it teleports.
    pub fn teleports(&self) -> u8 {
        self.get::<Teleports>().map_or(0, |count| count.0)
    }
}

impl Client {
    /// One entity, if it is in view.
    pub fn entity(&self, id: NetId) -> Option<Seen<'_>> {
        self.view.get(id).map(|held| Seen { client: self, held })
    }

    /// Everything in view, in no order. Players are among them.
    pub fn entities(&self) -> impl Iterator<Item = Seen<'_>> {
        self.view.entities().map(|held| Seen { client: self, held })
    }

    /// The player's own body.
    pub fn body(&self) -> Option<Seen<'_>> {
        self.entity(self.body)
    }

    /// The body's pose at the end of the last tick that the client has predicted, with no smoothing.
    pub fn predicted_pose(&self) -> Option<Pose> {
        self.prediction.newest_pose()
    }

    /// How its predictions have turned out.
    pub fn accuracy(&self) -> &super::Accuracy {
        &self.prediction.accuracy
    }

    /// The player's own entity, with whatever the game has put on it.
    pub fn player(&self) -> Option<Seen<'_>> {
        self.entity(self.player)
    }

    /// The map that the room has loaded.
    pub fn map(&self) -> Option<&Map> {
        self.registry().maps.get(self.resource::<CurrentMap>()?.name())
    }

    /// A declared resource, decoded.
    pub fn resource<R: Resource + DeserializeOwned>(&self) -> Option<R> {
        self.entity(NetId::ROOM)?.get()
    }

    /// Whether this client hosts a player-hosted room, and has the whole state to go on from.
    pub fn is_host(&self) -> bool {
        let is_elected = self.resource::<PlayerHost>().is_some_and(|host| {
            Some(host.seat) == self.seat() && Some(host.since) <= self.settled_tick()
        });
        is_elected && *self.status() == super::Status::Playing
    }

    /// The room's players by seat: those in the first 256 seats, and this one.
    pub fn roster(&self) -> Vec<Player> {
        let mut players: Vec<Player> = self.entities().filter_map(|seen| seen.get()).collect();
        players.sort_by_key(Player::seat);
        players
    }
}
