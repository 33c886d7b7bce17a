//! What server, client and replay files agree on: declared types, the wire format, limits and
//! refusals. Nothing here knows about rooms, sockets or clocks.

// Each format's writer stands beside its reader, so a client-only build holds unused halves.
#![cfg_attr(not(feature = "server"), expect(dead_code))]

mod audience;
pub(crate) mod bits;
pub(crate) mod bucket;
mod builtin;
pub(crate) mod codec;
mod declare;
pub(crate) mod erased;
#[cfg(feature = "server")]
mod evolve;
#[cfg(feature = "server")]
pub(crate) mod export;
mod form;
pub(crate) mod frame;
mod gltf;
mod ids;
mod input;
pub(crate) mod join;
mod levels;
pub mod limits;
pub(crate) mod map;
pub(crate) mod message;
pub(crate) mod packet;
pub(crate) mod post;
mod refusal;
pub(crate) mod registry;
#[cfg(feature = "client")]
pub(crate) mod replay;
mod samples;
#[cfg(feature = "server")]
pub(crate) mod save;
pub(crate) mod schema;
pub(crate) mod shape;
#[cfg(feature = "server")]
pub(crate) mod stored;
mod text;
pub(crate) mod toml_file;
pub(crate) mod track;
pub(crate) mod trail;
pub(crate) mod view;

pub use audience::{Audience, Role, Team};
pub use builtin::{
    CurrentMap, Hitbox, Layers, Obstacle, Ownership, Player, PlayerHost, Teleported,
};
pub(crate) use builtin::{Driven, HostInput, Parent, Placement, Teleports, WrittenPose};
pub use declare::Protocol;
pub use form::{Form, Part};
#[cfg(feature = "server")]
pub(crate) use ids::LinkId;
pub use ids::{NetId, NetIds, PlayerId, ReplayId, SeatId};
pub use input::{Input, Pulse};
pub use map::{Map, Maps, Solid, SpawnPoint};
pub use post::{Address, Call, Offer, Payload, Raw, Received, Replied};
pub use refusal::Refusal;
pub use registry::WiringError;
pub use text::clean_text;
pub use toml_file::FileError;
pub use track::{Pose, Space};
