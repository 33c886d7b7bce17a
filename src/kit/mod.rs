//! Optional parts that many games want.

pub mod chat;
pub mod npc;
pub mod relay;
pub mod steering;
