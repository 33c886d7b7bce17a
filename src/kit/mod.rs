//! Optional parts that many games want.

pub mod chat;
pub mod relay;
