//! Runs every workload beside the peers, and prints the tables of docs/performance.md.

#[path = "support/crowd.rs"]
mod crowd;
#[path = "support/live.rs"]
mod live;

#[path = "support/peer.rs"]
mod peer;

use peer::{figure, peer};

/// Long enough for a room's replay ring to fill.
const FULL_RING_SECONDS: u64 = 62;

fn live_crowd(
    transport: &str,
    players: u64,
    rooms: u64,
    warm_up: u64,
    seconds: u64,
) -> live::Figures {
    let (program, game, script) =
        (env!("CARGO_BIN_EXE_heronry").into(), "crowd".into(), "steady".into());
    live::measure(live::Workload {
        program,
        game,
        script,
        transport: transport.into(),
        dashboard_turns: 0,
        players,
        rooms,
        warm_up,
        seconds,
    })
}

fn crowd_table(erratic: bool) -> crowd::Figures {
    let ours = crowd::measure(crowd::Workload { players: 1_000, ticks: 200, erratic });
    let steering = ("ERRATIC", if erratic { "1" } else { "0" });
    let peers = [
        ("Colyseus", peer("colyseus-encode 1000 1 200", &[steering])),
        (
            "Colyseus, far bodies at 5 Hz",
            peer("colyseus-encode 1000 1 200", &[steering, ("FAR_RATE", "1")]),
        ),
        ("bevy_replicon, far bodies at 5 Hz", peer("replicon 1000 1 200", &[steering])),
    ];
    let name = if erratic { "Erratic" } else { "Steady" };
    println!(
        "\n| {name} crowd of 1,000 | Tick, ms | Against ours | Payload, B/s a player |\n|---|--:|--:|--:|"
    );
    println!("| Heronry | {:.2} | | {} |", ours.tick_ms_p50, ours.payload_bytes_per_player_s);
    for (name, peer) in peers {
        let (ms, bytes) =
            (figure(&peer, "tick_ms_p50"), figure(&peer, "payload_bytes_per_player_s"));
        println!("| {name} | {ms:.1} | {:.1}× | {bytes} |", ms / ours.tick_ms_p50);
    }
    println!(
        "\np99 {:.2} ms; {} in view; near error at most {:.3} m; far error {:.3} m on average, {:.2} m at most",
        ours.tick_ms_p99,
        ours.visible,
        ours.near_error_m_max,
        ours.far_error_m_mean,
        ours.far_error_m_max
    );
    ours
}

fn live_table(players: u64, rooms: u64) {
    let [ours, web] =
        ["udp", "websocket"].map(|transport| live_crowd(transport, players, rooms, 3, 10));
    println!(
        "\n| Live, {rooms} × {players} players | CPU, µs a client a tick | Against UDP | Against WebSocket | Ticks a second |\n|---|--:|--:|--:|--:|"
    );
    for (name, own) in [("UDP, encrypted", &ours), ("WebSocket, plain", &web)] {
        println!(
            "| Heronry, {name} | {:.1} | | | {:.1} |",
            own.cpu_us_per_client_tick, own.ticks_per_s
        );
    }
    for (name, mode) in
        [("Colyseus, plain", "colyseus-live"), ("Colyseus, TLS", "colyseus-live-tls")]
    {
        let peer = peer(&format!("{mode} {players} {rooms} 10"), &[]);
        let cpu = figure(&peer, "cpu_us_per_client_tick");
        println!(
            "| {name} | {cpu:.1} | {:.1}× | {:.1}× | {:.1} |",
            cpu / ours.cpu_us_per_client_tick,
            cpu / web.cpu_us_per_client_tick,
            figure(&peer, "ticks_per_s")
        );
    }
}

fn live_tables() {
    live_table(1_000, 1);
    live_table(8, 125);
}

fn main() {
    if std::env::args().any(|argument| argument == "live") {
        return live_tables();
    }
    let steady = crowd_table(false);
    crowd_table(true);
    let large = crowd::measure(crowd::Workload { players: 10_000, ticks: 100, erratic: false });
    println!(
        "\nCrowd of 10,000: {:.1} ms, {:.2}× the time a player",
        large.tick_ms_p50,
        large.tick_ms_p50 / steady.tick_ms_p50 / 10.0
    );

    live_tables();
    let slope = |rss_mib: &dyn Fn(u64) -> f64| (rss_mib(250) - rss_mib(125)) / 125.0;
    let ours = slope(&|rooms| live_crowd("udp", 8, rooms, FULL_RING_SECONDS, 1).rss_mib);
    let theirs =
        slope(&|rooms| figure(&peer(&format!("colyseus-live 8 {rooms} 10"), &[]), "rss_mib"));
    println!("\nMemory a room of 8: {ours:.2} MiB; Colyseus {theirs:.2} MiB");

    for players in [1_500, 3_000] {
        let live::Figures { ticks_per_s, bots, .. } = live_crowd("udp", players, 1, 3, 10);
        let (frames, lost) = (&bots["frames_per_bot_s"], &bots["disconnects"]);
        println!(
            "One live room of {players}: {ticks_per_s:.1} ticks and {frames} frames a second, {lost} disconnects"
        );
    }
}
