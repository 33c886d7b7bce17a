//! Delays, loses, repeats and reorders datagrams, from a seed.

use std::{collections::BTreeMap, time::Duration};

use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};

/// How bad a simulated link is. The default is perfect.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct LinkConditions {
    /// The round trip; each direction takes half.
    pub latency: Duration,
    /// A round trip varies by up to this much either way, which also reorders datagrams.
    pub jitter: Duration,
    /// The share of datagrams lost in each direction, 0 to 1.
    pub loss: f64,
    /// The share of datagrams that arrive twice, 0 to 1.
    pub duplication: f64,
    /// With this, datagrams queue to pass at that many bytes a second in each direction.
    pub bytes_per_second: Option<u32>,
}

/// One direction of a link.
pub(crate) struct Conditioner {
    pub conditions: LinkConditions,
    rng: Xoshiro256PlusPlus,
    /// By arrival time, then by the order of sending.
    in_flight: BTreeMap<(Duration, u64), Vec<u8>>,
    sent: u64,
    busy_until: Duration,
    /// Nothing is lost, repeated or overtaken: a loss holds up all that follows, as in TCP.
    is_stream: bool,
}

impl Conditioner {
    pub fn new(conditions: LinkConditions, seed: u64) -> Self {
        Self {
            conditions,
            rng: SeedableRng::seed_from_u64(seed),
            in_flight: BTreeMap::new(),
            sent: 0,
            busy_until: Duration::ZERO,
            is_stream: false,
        }
    }

    pub fn stream(conditions: LinkConditions, seed: u64) -> Self {
        Self {
            is_stream: true,
            ..Self::new(LinkConditions { duplication: 0.0, ..conditions }, seed)
        }
    }

    pub fn is_perfect(&self) -> bool {
        self.conditions == LinkConditions::default() && self.in_flight.is_empty()
    }

    pub fn push(&mut self, now: Duration, datagram: &[u8]) {
        let LinkConditions { latency, jitter, loss, duplication, bytes_per_second } =
            self.conditions;
        let is_lost = self.rng.random::<f64>() < loss;
        if is_lost && !self.is_stream {
            return;
        }
        let passing = bytes_per_second.map_or(Duration::ZERO, |rate| {
            Duration::from_secs(datagram.len() as u64) / rate.max(1)
        });
        self.busy_until = self.busy_until.max(now) + passing;
        for _ in 0..1 + u8::from(self.rng.random::<f64>() < duplication) {
            let delay =
                (latency / 2 + jitter.mul_f64(self.rng.random())).saturating_sub(jitter / 2);
            self.sent += 1;
            let before =
                self.in_flight.last_key_value().filter(|_| self.is_stream).map(|((at, _), _)| *at);
            let arrival = self.busy_until + delay + latency * u32::from(is_lost);
            self.in_flight
                .insert((arrival.max(before.unwrap_or_default()), self.sent), datagram.into());
        }
    }

    pub fn next_arrival(&self) -> Option<Duration> {
        self.in_flight.first_key_value().map(|((at, _), _)| *at)
    }

    pub fn pop(&mut self, now: Duration) -> Option<Vec<u8>> {
        self.in_flight
            .first_entry()
            .filter(|first| first.key().0 <= now)
            .map(|first| first.remove())
    }
}
