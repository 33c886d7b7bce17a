//! What server, client and replay files agree on: declared types, the wire format, limits and
//! refusals. Nothing here knows about rooms, sockets or clocks.

// Each format's writer stands beside its reader, so a client-only build holds unused halves.
#![cfg_attr(not(feature = "server"), expect(dead_code))]

mod audience;
pub(crate) mod bits;
#[cfg(feature = "server")]
pub(crate) mod board;
pub(crate) mod bucket;
mod builtin;
pub(crate) mod codec;
mod declare;
#[cfg(feature = "server")]
pub(crate) mod description;
pub(crate) mod erased;
#[cfg(feature = "server")]
mod evolve;
#[cfg(feature = "server")]
pub(crate) mod export;
mod form;
pub(crate) mod frame;
mod gltf;
mod identity;
mod ids;
mod input;
pub(crate) mod join;
mod levels;
pub mod limits;
mod listings;
pub(crate) mod map;
pub(crate) mod message;
pub(crate) mod packet;
pub(crate) mod post;
#[cfg(feature = "server")]
pub(crate) mod queue;
mod refusal;
pub(crate) mod registry;
#[cfg(feature = "client")]
pub(crate) mod replay;
mod samples;
#[cfg(feature = "server")]
pub(crate) mod save;
pub(crate) mod schema;
#[cfg(feature = "server")]
pub(crate) mod service;
pub(crate) mod shape;
#[cfg(feature = "server")]
pub(crate) mod stored;
pub(crate) mod text;
pub(crate) mod toml_file;
pub(crate) mod track;
pub(crate) mod trail;
#[cfg(feature = "server")]
pub(crate) mod typescript;
pub(crate) mod view;

pub use audience::{Audience, Role, Team};
pub use builtin::{
    CurrentMap, Hitbox, Layers, Obstacle, Ownership, Player, PlayerHost, Teleported,
};
pub(crate) use builtin::{Driven, HostInput, Parent, Placement, Teleports, WrittenPose};
pub use declare::Protocol;
pub use form::{Form, Part};
pub use identity::{AgentSkill, Claims, Party, PlayerId};
#[cfg(feature = "server")]
pub(crate) use ids::LinkId;
pub use ids::{NetId, NetIds, ReplayId, SeatId};
pub use input::{Input, Pulse};
pub use listings::{BoardEntry, BoardQuery, Leaderboard, ListedRoom, Rating, RoomQuery};
pub use map::{Map, Maps, Solid, SpawnPoint};
pub use post::{Address, Call, Offer, Payload, Raw, Received, Replied};
pub use refusal::Refusal;
pub use registry::WiringError;
pub use text::clean_text;

pub use toml_file::FileError;
pub use track::{Pose, Space};

#[cfg(test)]
mod wire_fixtures;
