//! Runs a scenario's bots over real sockets, all on the calling thread.

use std::{
    collections::HashSet,
    error::Error,
    thread,
    time::{Duration, Instant},
};

use hdrhistogram::Histogram;
use mio::{Events, Poll, Token};
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};

use super::{Mind, Report, Scenario, Tally};
use crate::{
    Game,
    client::{Client, ClientEvent, Connection, Join, Status, Traffic, Transport},
    net::LinkConditions,
    protocol::Refusal,
};

/// The swarm looks at its sockets this often. Sleeping between, and not in the poll, spares the
/// server a wake-up for every datagram that it sends to this machine.
const PULSE: Duration = Duration::from_millis(2);
/// How often a bot that is not playing is looked at.
const IDLE_PULSE: Duration = Duration::from_millis(10);
const JOINS_AT_ONCE: usize = 64;
const REJOIN_AFTER: Duration = Duration::from_secs(1);
const VIEW_SAMPLE_EVERY: Duration = Duration::from_secs(1);
/// How long bots wait at the end for the server to take their leave.
const FAREWELL: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Waiting,
    Joining,
    /// It waits for a match, and lets others begin to join.
    Queued,
    /// It waits in line, so the run does not wait for it.
    InLine,
    Refused,
    /// It has had a seat, whether or not it has one now.
    Joined,
}

struct Member {
    join: Join,
    conditions: LinkConditions,
    transport: Transport,
    seed: u64,
    mind: Mind,
    stage: Stage,
    connection: Option<Connection>,
    has_seat: bool,
    counted: Traffic,
    view_sampled: Instant,
}

/// How far a run has come.
pub(crate) struct Progress {
    pub playing: usize,
    pub total: usize,
    /// Since every bot was seated or refused.
    pub measured: Option<Duration>,
}

/// What is added up while bots play.
struct Totals {
    report: Report,
    traffic: Traffic,
    rooms: HashSet<(String, String)>,
    input_acks_us: Histogram<u32>,
    /// The sum of the samples and their number.
    visible: (usize, usize),
    seated: usize,
    first_refusal: Option<Refusal>,
}

pub(crate) struct Swarm {
    server: String,
    admin_token: Option<String>,
    members: Vec<Member>,
    /// When each member next needs a turn. Apart from the members, since all are read every pulse.
    due: Vec<Option<Instant>>,
    joining: usize,
    in_line: usize,
    poll: Poll,
    totals: Totals,
}

impl Swarm {
    /// The scenario must have passed its check.
    pub fn new(
        server: &str,
        admin_token: Option<String>,
        scenario: &Scenario,
        games: &[Game],
    ) -> Result<Self, Box<dyn Error>> {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(scenario.seed.unwrap_or_else(rand::random));
        let (mut members, mut due, now) = (Vec::new(), Vec::new(), Instant::now());
        for group in &scenario.group {
            let game = group.game(games)?;
            let join = group
                .queue
                .iter()
                .fold(group.options.iter().fold(game.join()?, Join::options), Join::queue);
            // Not from the seed: a second run must not land in the first one's rooms.
            let batch: u32 = rand::random();
            for index in 0..group.count() {
                let room = group
                    .room
                    .clone()
                    .or(group.room_size.map(|size| format!("bots-{batch:08x}-{}", index / size)));
                members.push(Member {
                    join: room
                        .into_iter()
                        .fold(join.clone().name(format!("bot-{}", members.len() + 1)), Join::room),
                    conditions: group.conditions(),
                    transport: group.transport.unwrap_or(Transport::Udp),
                    seed: rng.random(),
                    mind: Mind::new(game.script(group.script.as_deref())?, rng.random()),
                    stage: Stage::Waiting,
                    connection: None,
                    has_seat: false,
                    counted: Traffic::default(),
                    view_sampled: now,
                });
                due.push(Some(
                    now + Duration::from_secs_f64(group.ramp_seconds.unwrap_or(0.0)) * index
                        / group.count(),
                ));
            }
        }
        let wanted = (members.len() + 4 * JOINS_AT_ONCE) as u64;
        let granted = rlimit::increase_nofile_limit(u64::MAX)?;
        if granted < wanted {
            return Err(format!("{} bots need {wanted} file descriptors and the limit is {granted}; raise it with `ulimit -n`", members.len()).into());
        }
        let (report, traffic, rooms, visible) = Default::default();
        let totals = Totals {
            report,
            traffic,
            rooms,
            input_acks_us: Histogram::new(3)?,
            visible,
            seated: 0,
            first_refusal: None,
        };
        Ok(Self {
            server: server.into(),
            admin_token,
            members,
            due,
            joining: 0,
            in_line: 0,
            poll: Poll::new()?,
            totals,
        })
    }

    /// Plays until `watch` returns false. Also gives the first reason that a bot was refused.
    pub fn run(
        mut self,
        mut watch: impl FnMut(&Progress) -> bool,
    ) -> Result<(Report, Option<Refusal>), Box<dyn Error>> {
        let mut events = Events::with_capacity(self.members.len());
        let mut measuring_since: Option<Instant> = None;
        loop {
            let pulse = Instant::now();
            // An interrupted poll finds nothing, and the next pulse tries again.
            self.poll.poll(&mut events, Some(Duration::ZERO)).ok();
            events.iter().try_for_each(|event| self.turn(event.token().0, true, pulse))?;
            for index in 0..self.members.len() {
                if self.due[index].is_some_and(|due| due <= pulse) {
                    self.turn(index, false, pulse)?;
                }
            }

            let Report { joined, refused, .. } = self.totals.report;
            if measuring_since.is_none()
                && (joined + refused) as usize + self.in_line == self.members.len()
            {
                measuring_since = Some(Instant::now());
                self.totals.restart();
            }
            let progress = Progress {
                playing: self.totals.seated,
                total: self.members.len(),
                measured: measuring_since.map(|since| since.elapsed()),
            };
            if refused as usize == self.members.len() || !watch(&progress) {
                self.leave();
                return Ok(self.totals.finish(progress.measured.unwrap_or_default()));
            }
            thread::sleep(PULSE.saturating_sub(pulse.elapsed()));
        }
    }

    fn turn(&mut self, index: usize, is_readable: bool, now: Instant) -> std::io::Result<()> {
        let member = &mut self.members[index];
        if member.stage == Stage::Refused
            || (member.stage == Stage::Waiting && self.joining >= JOINS_AT_ONCE)
        {
            return Ok(());
        }
        if member.stage == Stage::Waiting {
            (member.stage, self.joining) = (Stage::Joining, self.joining + 1);
        }
        let connection = member.connection.get_or_insert_with(|| {
            let connection = Connection::new(&self.server, member.join.clone())
                .only(member.transport)
                .conditioned(member.conditions, member.seed);
            self.admin_token.iter().fold(connection, Connection::admin_token)
        });
        connection.receive(is_readable);
        connection.register(self.poll.registry(), Token(index))?;
        connection.send(|client| member.mind.step(client, &mut self.totals.report.game));
        self.due[index] = Some(connection.next_due().unwrap_or(now + IDLE_PULSE));

        let (was, had_seat) = (member.stage, member.has_seat);
        self.totals.collect(member, now);
        self.totals.seated =
            self.totals.seated + usize::from(member.has_seat) - usize::from(had_seat);
        self.joining -= usize::from(was == Stage::Joining && member.stage != Stage::Joining);
        self.in_line = self.in_line + usize::from(member.stage == Stage::InLine)
            - usize::from(was == Stage::InLine);
        if member.connection.is_none() {
            self.due[index] = (member.stage == Stage::Joined).then_some(now + REJOIN_AFTER);
        }
        Ok(())
    }

    fn leave(&mut self) {
        let mut connections: Vec<_> =
            self.members.iter_mut().filter_map(|member| member.connection.take()).collect();
        // In batches, or the farewells overflow the server's receive buffer.
        while !connections.is_empty() {
            connections.truncate(connections.len().saturating_sub(JOINS_AT_ONCE));
            thread::sleep(PULSE);
        }
        thread::sleep(FAREWELL);
    }
}

impl Totals {
    /// Rates cover the time from now on. Counts of what went wrong cover the whole run.
    fn restart(&mut self) {
        (self.traffic, self.visible) = Default::default();
        self.report.game = Tally::new();
        self.input_acks_us.reset();
    }

    fn collect(&mut self, member: &mut Member, now: Instant) {
        let Some(connection) = &mut member.connection else { return };
        if let Some(delay) = connection.traffic.input_ack.take() {
            // The histogram grows to fit, so this cannot fail.
            self.input_acks_us.record(delay.as_micros() as u64).ok();
        }
        let (new, old) =
            (connection.traffic(), std::mem::replace(&mut member.counted, connection.traffic()));
        self.traffic.ticks += new.ticks - old.ticks;
        self.traffic.frames += new.frames - old.frames;
        self.traffic.payload_bytes += new.payload_bytes - old.payload_bytes;
        self.traffic.wire_bytes += new.wire_bytes - old.wire_bytes;
        if member.has_seat && now - member.view_sampled >= VIEW_SAMPLE_EVERY {
            member.view_sampled = now;
            self.visible = (self.visible.0 + others_in_view(connection), self.visible.1 + 1);
        }

        match (member.stage, connection.status()) {
            (Stage::Joining, Status::InLine(_)) => member.stage = Stage::InLine,
            (Stage::Joining, Status::Queued) => member.stage = Stage::Queued,
            _ => {}
        }
        while let Some(event) = connection.poll_event() {
            match &event {
                ClientEvent::Joined => {
                    self.report.joined += u64::from(member.stage != Stage::Joined);
                    (member.stage, member.has_seat, member.view_sampled) =
                        (Stage::Joined, true, now - VIEW_SAMPLE_EVERY / 2);
                    self.rooms.extend(
                        connection
                            .room()
                            .map(|room| (member.join.request.game.clone(), room.into())),
                    );
                }
                ClientEvent::Resumed => self.report.resumes += 1,
                ClientEvent::Ended(Refusal::Left | Refusal::MatchOver(_))
                    if member.stage == Stage::Joined =>
                {
                    member.has_seat = false
                }
                ClientEvent::Ended(why) => {
                    self.count_error(why);
                    self.report.disconnects += u64::from(std::mem::take(&mut member.has_seat));
                    if member.stage != Stage::Joined {
                        (member.stage, self.report.refused) =
                            (Stage::Refused, self.report.refused + 1);
                        self.first_refusal.get_or_insert_with(|| why.clone());
                    }
                }
                other => other.refusal().into_iter().for_each(|why| self.count_error(why)),
            }
            member.mind.events.push(event);
        }
        if let Status::Ended(why) = connection.status() {
            // It comes back as the same player, unless the server no longer knows that one.
            member.join.request.identity = connection
                .identity()
                .filter(|_| !matches!(why, Refusal::BadToken | Refusal::Erased))
                .map(Into::into);
            (member.connection, member.counted) = Default::default();
            member.mind.events.clear();
        }
    }

    fn count_error(&mut self, why: &Refusal) {
        *self.report.errors.entry(why.name()).or_default() += 1;
    }

    fn finish(self, measured: Duration) -> (Report, Option<Refusal>) {
        let mean =
            |sum: f64, over: f64| if over > 0.0 { (sum / over * 10.0).round() / 10.0 } else { 0.0 };
        let rate = |sum: u64| mean(sum as f64, measured.as_secs_f64() * self.report.joined as f64);
        let ack_ms = |quantile| {
            (!self.input_acks_us.is_empty())
                .then(|| mean(self.input_acks_us.value_at_quantile(quantile) as f64, 1e3))
        };
        let report = Report {
            rooms: self.rooms.len(),
            ticks_per_s: rate(self.traffic.ticks),
            frames_per_bot_s: rate(self.traffic.frames),
            visible_mean: mean(self.visible.0 as f64, self.visible.1 as f64),
            payload_bytes_per_bot_s: rate(self.traffic.payload_bytes),
            wire_bytes_per_bot_s: rate(self.traffic.wire_bytes),
            input_ack_ms_p50: ack_ms(0.5),
            input_ack_ms_p99: ack_ms(0.99),
            ..self.report.clone()
        };
        (report, self.first_refusal)
    }
}

fn others_in_view(client: &Client) -> usize {
    client
        .entities()
        .filter(|seen| seen.pose().is_some())
        .count()
        .saturating_sub(client.body().iter().len())
}
