//! Integration tests, one module for each behaviour.

mod cli;
mod common;
mod convergence;
mod delivery;
mod docs;
mod inputs;
mod interest;
mod mirror;
mod network;
mod physics;
mod replay;
mod rooms;
mod seats;
mod wiring;
mod writes;
