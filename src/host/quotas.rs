//! How much of a process its clients may take, each address and all together.

use std::{
    collections::HashMap,
    net::{IpAddr, Ipv6Addr},
};

use serde::{Deserialize, Serialize};

use crate::protocol::{
    Refusal,
    bucket::{Bucket, Rate},
    toml_file::{KeyFault, in_range},
};

/// A rate limit lets this many seconds' worth through at once.
const BURST_SECONDS: f64 = 10.0;

/// The operator's limits: `[limits]` in the config file. An address is an IPv4 address or an IPv6
/// /64. Each rate may be spent ten seconds at a time.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// Rooms that are awake.
    pub rooms: u32,
    /// Seats that are taken, held or reserved, and places in queues.
    pub players: u32,
    /// Tickets that have not been used.
    pub tickets: u32,
    /// Joins, resumes, and reads of replays, leaderboards and lists of rooms.
    pub joins_per_second: u32,
    /// Rooms made or woken by a join.
    pub rooms_per_second: u32,
    /// Open HTTP connections.
    pub http_connections: u32,
    /// `players`, for one address.
    pub address_players: u32,
    /// `tickets`, for one address.
    pub address_tickets: u32,
    /// `joins_per_second`, for one address.
    pub address_joins_per_second: u32,
    /// `rooms_per_second`, for one address.
    pub address_rooms_per_second: u32,
    /// `http_connections`, for one address.
    pub address_http_connections: u32,
    /// Room codes that one address may get wrong in a minute.
    pub address_guesses_per_minute: u32,
    /// Jobs that are running.
    pub jobs: u32,
    /// Stored rooms that clients have named. As many again with generated names are kept, newest first.
    pub stored_rooms: u32,
    /// `stored_rooms`, for one player.
    pub player_stored_rooms: u32,
    /// The size of all stored clips and matches.
    pub replay_mib: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            rooms: 10_000,
            players: 50_000,
            tickets: 10_000,
            joins_per_second: 2_000,
            rooms_per_second: 500,
            http_connections: 4_096,
            address_players: 256,
            address_tickets: 64,
            address_joins_per_second: 20,
            address_rooms_per_second: 6,
            address_http_connections: 128,
            address_guesses_per_minute: 10,
            jobs: 1_024,
            stored_rooms: 20_000,
            player_stored_rooms: 50,
            replay_mib: 1_024,
        }
    }
}

impl Limits {
    pub(crate) fn keep(&self) -> crate::store::Keep {
        crate::store::Keep { rooms: self.stored_rooms, rooms_each: self.player_stored_rooms }
    }

    pub(crate) fn check(&self) -> Result<(), KeyFault> {
        let all = toml::Table::try_from(self).unwrap_or_default();
        all.iter().try_for_each(|(key, value)| {
            in_range(key, value.as_integer().unwrap_or(0), 1..=1_000_000)
        })
    }
}

/// Where a request comes from, as the limits see it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Origin {
    Address(IpAddr),
    /// This machine, which skips the limits on an address.
    Local,
    /// Holds the admin token: as `Local`, and may always make a room.
    Operator,
}

impl Origin {
    pub fn of(address: IpAddr) -> Self {
        Self::Address(match address.to_canonical() {
            IpAddr::V6(v6) => Ipv6Addr::from_bits(v6.to_bits() & !u128::from(u64::MAX)).into(),
            v4 => v4,
        })
    }
}

/// Something that is held and given back.
#[derive(Clone, Copy)]
pub(crate) enum Holding {
    Seat,
    Ticket,
    HttpConnection,
}

/// Something that is limited by rate.
#[derive(Clone, Copy)]
pub(super) enum Act {
    Join,
    NewRoom,
}

#[derive(Default)]
struct Usage {
    held: [u32; 3],
    /// One for each `Act`, and then one for guesses.
    buckets: [Bucket; 3],
}

pub(crate) struct Quotas {
    pub limits: Limits,
    process: Usage,
    addresses: HashMap<IpAddr, Usage>,
}

fn rate(per_second: u32) -> Rate {
    Rate::new(per_second.into(), f64::from(per_second) * BURST_SECONDS)
}

impl Quotas {
    pub fn new(limits: Limits) -> Self {
        Self { limits, process: Usage::default(), addresses: HashMap::new() }
    }

    pub fn check(&self, origin: Origin, holding: Holding) -> Result<(), Refusal> {
        let limits = &self.limits;
        let (name, all, each) = match holding {
            Holding::Seat => ("players", limits.players, limits.address_players),
            Holding::Ticket => ("tickets", limits.tickets, limits.address_tickets),
            Holding::HttpConnection => {
                ("http_connections", limits.http_connections, limits.address_http_connections)
            }
        };
        if let Origin::Address(address) = origin
            && self
                .addresses
                .get(&address)
                .is_some_and(|usage| usage.held[holding as usize] >= each)
        {
            return Err(Refusal::AddressBusy(format!("address_{name}")));
        }
        if self.process.held[holding as usize] >= all {
            Err(Refusal::ServerBusy(name.into()))
        } else {
            Ok(())
        }
    }

    /// Counts one more held, or with -1 one fewer.
    pub fn add(&mut self, origin: Origin, holding: Holding, count: i32) {
        let address = if let Origin::Address(address) = origin {
            Some(self.addresses.entry(address).or_default())
        } else {
            None
        };
        for usage in address.into_iter().chain([&mut self.process]) {
            usage.held[holding as usize] =
                usage.held[holding as usize].saturating_add_signed(count);
        }
    }

    pub(super) fn spend(&mut self, origin: Origin, act: Act, seconds: f64) -> Result<(), Refusal> {
        let limits = &self.limits;
        let (name, all, each) = match act {
            Act::Join => {
                ("joins_per_second", limits.joins_per_second, limits.address_joins_per_second)
            }
            Act::NewRoom => {
                ("rooms_per_second", limits.rooms_per_second, limits.address_rooms_per_second)
            }
        };
        // The process first, so that it bounds how fast addresses are remembered; but it is charged
        // last, so that one address cannot spend everyone's share.
        if self.process.buckets[act as usize].left(rate(all), seconds) < 1.0 {
            return Err(Refusal::ServerBusy(name.into()));
        }
        if let Origin::Address(address) = origin
            && !self.addresses.entry(address).or_default().buckets[act as usize].take(
                rate(each),
                seconds,
                1.0,
            )
        {
            return Err(Refusal::AddressBusy(format!("address_{name}")));
        }
        self.process.buckets[act as usize].take(rate(all), seconds, 1.0);
        Ok(())
    }

    fn guess_rate(&self) -> Rate {
        let per_minute = f64::from(self.limits.address_guesses_per_minute);
        Rate::new(per_minute / 60.0, per_minute)
    }

    /// Past the limit a right code is refused too, or the refusals would tell it from a wrong one.
    pub(super) fn guess(
        &mut self,
        origin: Origin,
        is_right: bool,
        seconds: f64,
    ) -> Result<(), Refusal> {
        let (Origin::Address(address), rate) = (origin, self.guess_rate()) else { return Ok(()) };
        let [.., guesses] = &mut self.addresses.entry(address).or_default().buckets;
        let may = if is_right {
            guesses.left(rate, seconds) >= 1.0
        } else {
            guesses.take(rate, seconds, 1.0)
        };
        may.then_some(()).ok_or(Refusal::TooManyGuesses)
    }

    /// Forgets the addresses that hold nothing and have their full rates again.
    pub(super) fn sweep(&mut self, seconds: f64) {
        let rates = [
            rate(self.limits.address_joins_per_second),
            rate(self.limits.address_rooms_per_second),
            self.guess_rate(),
        ];
        self.addresses.retain(|_, usage| {
            usage.held != [0; 3]
                || usage
                    .buckets
                    .iter()
                    .zip(rates)
                    .any(|(bucket, rate)| !bucket.is_full(rate, seconds))
        });
    }

    pub(super) fn is_idle(&self) -> bool {
        self.addresses.is_empty()
    }
}
