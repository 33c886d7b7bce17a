//! A headless multiplayer game server in which every room is a Bevy world.
//!
//! A game is a `Game`: a [`Protocol`](protocol::Protocol) that server and clients share, rules that
//! add ordinary systems to each room, and bot scripts. `Server::run` gives its binary the commands
//! `demo`, `serve`, `bots`, `check`, `schema`, `bake`, `rooms`, `players`, `backup`, `restore` and `replay`. Start from [`prelude`].
//!
//! | Feature | Adds |
//! |---|---|
//! | `client` | the client core, its UDP or WebSocket connection and its Bevy plugin |
//! | `server` | rooms, the host, HTTP, bots, the test harness and the command line |
//! | `physics3d`, `physics2d` | bevy_rapier in rooms; shapes for queries and movement, in clients too |
//! | `games` | the shipped games |

#[cfg(feature = "server")]
pub mod bots;
#[cfg(feature = "server")]
mod cli;
#[cfg(feature = "client")]
pub mod client;
#[cfg(feature = "server")]
mod game;
#[cfg(feature = "games")]
pub mod games;
#[cfg(feature = "server")]
mod host;
#[cfg(feature = "server")]
mod http;
#[cfg(feature = "client")]
pub mod kit;
#[cfg(feature = "client")]
mod net;
pub mod protocol;
#[cfg(feature = "server")]
pub mod room;
#[cfg(feature = "server")]
mod services;
#[cfg(feature = "client")]
pub mod sim;
#[cfg(feature = "server")]
mod store;
#[cfg(feature = "server")]
pub mod testing;

#[cfg(feature = "physics2d")]
pub use bevy_rapier2d as rapier2d;
#[cfg(feature = "physics3d")]
pub use bevy_rapier3d as rapier;
#[cfg(feature = "client")]
pub use net::LinkConditions;
#[cfg(feature = "server")]
pub use {
    cli::{Config, RunningServer, Server, StartError, StopError, Tls},
    game::Game,
    host::Limits,
    services::accounts::Issuer,
    store::SaveInfo,
};

/// What a game needs, with the parts of Bevy, serde and rand that it will use.
pub mod prelude {
    pub use std::{process::ExitCode, time::Duration};

    pub use bevy_app::prelude::*;
    pub use bevy_ecs::prelude::*;
    pub use bevy_math::prelude::*;
    pub use bevy_time::prelude::*;
    pub use bevy_transform::prelude::*;
    pub use rand::{
        RngExt,
        seq::{IndexedRandom, IteratorRandom},
    };
    pub use serde::{Deserialize, Serialize};

    pub use crate::protocol::{
        Address, AgentSkill, Audience, BoardQuery, Call, Claims, CurrentMap, Form, Hitbox, Input,
        Layers, Leaderboard, Maps, NetId, NetIds, Obstacle, Offer, Ownership, Part, Party, Payload,
        Player, PlayerHost, PlayerId, Pose, Protocol, Pulse, Rating, Raw, Received, Refusal,
        ReplayId, Replied, Role, RoomQuery, SeatId, Space, Team, Teleported,
    };
    #[cfg(feature = "server")]
    pub use crate::{
        Game, Server,
        bots::{Bot, Script},
        room::*,
    };
    #[cfg(feature = "client")]
    pub use crate::{
        LinkConditions,
        client::*,
        sim::{Character, Effect, Filter, Hit, Launched, Mover, Step},
    };
}

/// The manual's code is compiled and run with the tests.
#[cfg(all(doctest, feature = "games", feature = "physics3d"))]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/agents.md")]
#[doc = include_str!("../docs/bots.md")]
#[doc = include_str!("../docs/clients.md")]
#[doc = include_str!("../docs/games.md")]
#[doc = include_str!("../docs/matches.md")]
#[doc = include_str!("../docs/messages.md")]
#[doc = include_str!("../docs/modes.md")]
#[doc = include_str!("../docs/ownership.md")]
#[doc = include_str!("../docs/privacy.md")]
#[doc = include_str!("../docs/npcs.md")]
#[doc = include_str!("../docs/persistence.md")]
#[doc = include_str!("../docs/players.md")]
#[doc = include_str!("../docs/prediction.md")]
#[doc = include_str!("../docs/queries.md")]
#[doc = include_str!("../docs/replays.md")]
#[doc = include_str!("../docs/rooms.md")]
#[doc = include_str!("../docs/services.md")]
struct Manual;
