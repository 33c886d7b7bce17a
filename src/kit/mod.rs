//! Optional parts that many games want.

pub mod chat;
pub mod lobby;
pub mod npc;
pub mod relay;
pub mod rounds;
pub mod skill;
pub mod steering;
