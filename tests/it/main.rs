//! Integration tests, one module for each behaviour.

mod authority;
mod calls;
mod chat;
mod cli;
mod common;
mod convergence;
mod delivery;
mod docs;
mod holds;
mod inputs;
mod interest;
mod messages;
mod mirror;
mod modes;
mod network;
mod physics;
mod privacy;
mod relay;
mod replay;
mod rooms;
mod seats;
mod spawning;
mod transfers;
mod wiring;
mod writes;
