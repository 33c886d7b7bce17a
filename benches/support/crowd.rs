//! The crowd workload in the test harness: times the room's whole tick, and checks what real
//! clients decode against the room's own world.

use std::collections::HashMap;

use heronry::{
    games::crowd::{self, Score},
    prelude::*,
    testing::{ClientId, Harness},
};

const WARM_UP_TICKS: usize = 100;
const RADIUS: f32 = 12.0;
const NEAR_RADIUS: f32 = 4.0;
/// Each tick checks about this many clients, a different set each time.
const CHECKED_A_TICK: usize = 100;

#[derive(Clone, Copy, Debug, clap::Args)]
pub struct Workload {
    /// Runners in the room
    #[arg(long, default_value_t = 1_000)]
    pub players: usize,
    /// Ticks to time
    #[arg(long, default_value_t = 200)]
    pub ticks: usize,
    /// Steer at random, with a far rate of 5 Hz
    #[arg(long)]
    pub erratic: bool,
}

#[derive(Debug, Default, Serialize)]
pub struct Figures {
    pub players: usize,
    pub tick_ms_p50: f64,
    pub tick_ms_p99: f64,
    pub payload_bytes_per_player_s: f64,
    pub visible: f64,
    pub near_error_m_max: f32,
    pub far_error_m_max: f32,
    pub far_error_m_mean: f64,
    pub heading_error_degrees_max: f32,
    pub stages: Vec<StageTime>,
}

type Truth = HashMap<NetId, (Pose, Score)>;

pub fn measure(workload: Workload) -> Figures {
    let Workload { players, ticks, erratic } = workload;
    let game = crowd::game().settings(|settings| settings.far_rate = erratic.then_some(5));
    let mut harness = Harness::new(&game, 1).expect("the game is wired rightly");
    let clients: Vec<_> =
        (0..players).map(|_| harness.add(harness.join(), LinkConditions::default())).collect();
    clients
        .iter()
        .for_each(|client| harness.play(*client, if erratic { "erratic" } else { "steady" }));
    (0..WARM_UP_TICKS).for_each(|_| harness.tick());

    let payload = |harness: &Harness| {
        clients.iter().map(|id| harness.client(*id).traffic().payload_bytes).sum::<u64>()
    };
    let (before, mut times, mut audit) = (payload(&harness), Vec::new(), Audit::default());
    for tick in 0..ticks {
        harness.tick();
        times.push(harness.tick_time().as_secs_f64() * 1e3);
        let truth = truth(&mut harness, clients[0]);
        let stride = players.div_ceil(CHECKED_A_TICK);
        clients
            .iter()
            .skip(tick % stride)
            .step_by(stride)
            .for_each(|id| audit.check(harness.client(*id), &truth, erratic));
    }
    times.sort_by(f64::total_cmp);

    let figures = Figures {
        players,
        tick_ms_p50: times[ticks / 2],
        tick_ms_p99: times[ticks * 99 / 100],
        payload_bytes_per_player_s: ((payload(&harness) - before) as f64 * 20.0
            / (players * ticks) as f64)
            .round(),
        visible: (audit.visible as f64 / audit.views as f64).round(),
        far_error_m_mean: audit.far_error_sum / audit.far_bodies.max(1) as f64,
        stages: harness.timings(clients[0]).stages(),
        ..audit.worst
    };
    let (far_max, far_mean) = if erratic { (1.8, 0.35) } else { (0.26, 0.06) };
    assert!(figures.near_error_m_max <= 0.025, "{figures:?}");
    assert!(
        figures.far_error_m_max <= far_max && figures.far_error_m_mean <= far_mean,
        "{figures:?}"
    );
    assert!(figures.heading_error_degrees_max <= 3.0, "{figures:?}");
    figures
}

fn truth(harness: &mut Harness, any: ClientId) -> Truth {
    let world = harness.world(any);
    let mut runners = world.query::<(&NetId, &Transform, &Score)>();
    runners.iter(world).map(|(id, transform, score)| (*id, (transform.into(), *score))).collect()
}

#[derive(Default)]
struct Audit {
    worst: Figures,
    views: usize,
    visible: usize,
    far_bodies: usize,
    far_error_sum: f64,
}

impl Audit {
    fn check(&mut self, client: &Client, truth: &Truth, erratic: bool) {
        let body = client.body().expect("every runner has a body");
        let eye = truth[&body.id()].0.position;
        assert_eq!(
            body.newest_pose().map(|pose| pose.position),
            Some(eye),
            "a client's own body is exact"
        );

        let mut within_radius = 0;
        for (seen, drawn) in client.entities().filter_map(|seen| Some((seen, seen.newest_pose()?)))
        {
            let (pose, score) = truth[&seen.id()];
            let (distance, error) =
                (pose.position.distance(eye), pose.position.distance(drawn.position));
            assert!(distance <= RADIUS + 1.0, "a runner {distance} m away is in view");
            assert_eq!(seen.get(), Some(score));
            within_radius += usize::from(pose.position.distance_squared(eye) <= RADIUS * RADIUS);
            self.visible += usize::from(seen.id() != body.id());

            let worst = &mut self.worst;
            if distance < NEAR_RADIUS {
                worst.near_error_m_max = worst.near_error_m_max.max(error);
            } else {
                worst.far_error_m_max = worst.far_error_m_max.max(error);
                (self.far_bodies, self.far_error_sum) =
                    (self.far_bodies + 1, self.far_error_sum + f64::from(error));
            }
            if distance < NEAR_RADIUS || !erratic {
                let turn = pose.rotation.angle_between(drawn.rotation).to_degrees();
                worst.heading_error_degrees_max = worst.heading_error_degrees_max.max(turn);
            }
        }
        let due = truth
            .values()
            .filter(|(pose, _)| pose.position.distance_squared(eye) <= RADIUS * RADIUS);
        assert_eq!(within_radius, due.count(), "everything within the radius is in view");
        self.views += 1;
    }
}
