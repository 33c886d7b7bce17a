//! The process's counters, as Prometheus text. Every label comes from code, never from a client.

use prometheus_client::{
    encoding::text::encode,
    metrics::{counter::Counter, family::Family, gauge::Gauge},
    registry::Registry,
};

type Labelled<const N: usize, M> = Family<[(&'static str, String); N], M>;
type ByReason = Family<[(&'static str, &'static str); 1], Counter>;

#[derive(Default)]
pub(super) struct Metrics {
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

    pub fn event(&self, game: &str, name: &str) -> Counter {
        self.events.get_or_create_owned(&[("game", game.into()), ("name", name.into())])
    }

    pub fn text(&self) -> String {
        let mut text = String::new();
        encode(&mut text, &self.registry).expect("a string takes any write");
        text
    }
}
