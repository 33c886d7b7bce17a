//! The process's counters, as Prometheus text. Every label comes from code, never from a client.

use prometheus_client::{
    encoding::text::encode,
    metrics::{
        counter::Counter,
        family::{Family, MetricConstructor},
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};

use crate::{protocol::message::Item, room::mail::Outbox};

type Labelled<const N: usize, M> = Family<[(&'static str, String); N], M>;
type ByReason = Family<[(&'static str, &'static str); 1], Counter>;

/// From 50 µs to 0.2 s.
#[derive(Clone, Debug)]
struct TickBuckets;

impl MetricConstructor<Histogram> for TickBuckets {
    fn new_metric(&self) -> Histogram {
        Histogram::new(exponential_buckets(50e-6, 4.0, 7))
    }
}

struct TickTimes(Family<[(&'static str, String); 1], Histogram, TickBuckets>);

impl Default for TickTimes {
    fn default() -> Self {
        Self(Family::new_with_constructor(TickBuckets))
    }
}

/// What each tick of a game's rooms adds to.
pub(super) struct RoomMeters {
    tick_time: Histogram,
    payload_bytes: Counter,
}

impl RoomMeters {
    pub fn record(&self, took: std::time::Duration, outbox: &Outbox) {
        let size = |(_, item): &(_, Item)| {
            if let Item::Unreliable(bytes) | Item::Reliable(bytes) = item {
                bytes.len() as u64
            } else {
                0
            }
        };
        self.tick_time.observe(took.as_secs_f64());
        self.payload_bytes.inc_by(outbox.items.iter().map(size).sum());
    }
}

#[derive(Default)]
pub(super) struct Metrics {
    tick_times: TickTimes,
    payload_bytes: Labelled<1, Counter>,
    pub queued: Gauge,
    registry: Registry,
    pub rooms: Gauge,
    pub players: Gauge,
    pub joins: Counter,
    pub refused_joins: ByReason,
    pub closed_links: ByReason,
    pub ignored_datagrams: ByReason,
    events: Labelled<2, Counter>,
}

pub(super) fn count(family: &ByReason, reason: &'static str) {
    family.get_or_create(&[("reason", reason)]).inc();
}

impl Metrics {
    pub fn new() -> Self {
        let mut metrics = Self { registry: Registry::with_prefix("heronry"), ..Self::default() };
        let registry = &mut metrics.registry;
        registry.register("rooms", "Rooms that are awake", metrics.rooms.clone());
        registry.register(
            "players",
            "Seats that are taken, held or reserved",
            metrics.players.clone(),
        );
        registry.register("queued_players", "Players who wait for a match", metrics.queued.clone());
        registry.register(
            "tick_seconds",
            "How long rooms' ticks take",
            metrics.tick_times.0.clone(),
        );
        registry.register(
            "payload_bytes",
            "Frames and messages that rooms have sent",
            metrics.payload_bytes.clone(),
        );
        registry.register("joins", "Tickets given out", metrics.joins.clone());
        registry.register("refused_joins", "Join requests refused", metrics.refused_joins.clone());
        registry.register("closed_links", "Connections ended", metrics.closed_links.clone());
        registry.register(
            "ignored_datagrams",
            "Datagrams that belong to no connection",
            metrics.ignored_datagrams.clone(),
        );
        registry.register(
            "room_events",
            "What rooms have counted, a game's own counters included",
            metrics.events.clone(),
        );
        metrics
    }

    pub fn of_room(&self, game: &str) -> RoomMeters {
        let label = [("game", game.into())];
        RoomMeters {
            tick_time: self.tick_times.0.get_or_create_owned(&label),
            payload_bytes: self.payload_bytes.get_or_create_owned(&label),
        }
    }

    pub fn event(&self, game: &str, name: &str) -> Counter {
        self.events.get_or_create_owned(&[("game", game.into()), ("name", name.into())])
    }

    pub fn text(&self) -> String {
        let mut text = String::new();
        encode(&mut text, &self.registry).expect("a string takes any write");
        text
    }
}
