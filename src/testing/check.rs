//! Plays a game in memory, with its scripts and at random, and reports what went wrong.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    panic::{AssertUnwindSafe, catch_unwind},
};

use super::{
    ClientId, Harness,
    audit::{self, Difference},
};
use crate::{prelude::*, protocol::WiringError};

const MOST_PLAYERS: usize = 6;
/// A difference that is found in this many seconds running is not lag.
const PERSISTENCE: u32 = 4;
/// On a clean link, a game's own pushes and hits stay under this share of ticks.
const MOST_MISPREDICTED: f64 = 0.1;
/// The machine itself may delay this share of ticks.
const MOST_SLOW: f64 = 0.01;

const LOSSY: LinkConditions = LinkConditions {
    latency: Duration::from_millis(150),
    jitter: Duration::from_millis(40),
    loss: 0.1,
    duplication: 0.02,
    bytes_per_second: None,
};

/// A fault that [`check`] found.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Finding {
    /// `panic`, `non_finite`, `slow_ticks`, `view`, `prediction`, `disconnect`, `restore`, or the room's counter for it.
    pub kind: &'static str,
    /// What happened.
    pub detail: String,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}", self.kind, self.detail)
    }
}

/// Plays `game` for `time` on the virtual clock. One seed gives one run, apart from its real times.
pub fn check(game: &Game, seed: u64, time: Duration) -> Result<Vec<Finding>, WiringError> {
    let game = game.clone().bot("", |bot: &mut Bot| {
        let id = bot.pick(|_| true).unwrap_or_default();
        let mut rng = <rand::rngs::Xoshiro256PlusPlus as rand::SeedableRng>::from_rng(bot.rng());
        bot.play_at_random(&mut rng, id);
    });
    let mut run = Run {
        harness: Harness::new(&game, seed)?,
        clients: Vec::new(),
        findings: BTreeSet::new(),
        lasting: BTreeMap::new(),
    };
    if let Err(panic) = catch_unwind(AssertUnwindSafe(|| run.play(&game, time))) {
        run.find(
            "panic",
            format!("in a script or in shared movement: {}", crate::room::panic_text(&*panic)),
        );
    }
    let mut sources = BTreeSet::new();
    for Fault { kind, source, message } in
        run.harness.faults().iter().filter(|fault| sources.insert((fault.kind, &fault.source)))
    {
        run.findings.insert(match *kind {
            "failed_rooms" => Finding { kind: "panic", detail: message.clone() },
            "quarantined" => {
                Finding { kind: "non_finite", detail: format!("`{source}` {message}") }
            }
            kind => Finding { kind, detail: format!("`{source}`: {message}") },
        });
    }
    Ok(run.findings.into_iter().collect())
}

struct Run {
    harness: Harness,
    /// Every other one has a lossy link.
    clients: Vec<ClientId>,
    findings: BTreeSet<Finding>,
    /// For how many seconds each client has had each difference.
    lasting: BTreeMap<(usize, Difference), u32>,
}

fn link(index: usize) -> LinkConditions {
    if index % 2 == 1 { LOSSY } else { LinkConditions::default() }
}

impl Run {
    fn find(&mut self, kind: &'static str, detail: String) {
        self.findings.insert(Finding { kind, detail });
    }

    fn play(&mut self, game: &Game, time: Duration) {
        let mut scripts: Vec<_> = game.script_names().collect();
        scripts.rotate_right(1);
        let count = (game.settings.seats as usize).min(MOST_PLAYERS.max(2 * scripts.len()));
        let join = |harness: &mut Harness, index: usize| {
            let client = harness.add(harness.join().room("check"), link(index));
            harness.play(client, scripts[index / 2 % scripts.len()]);
            client
        };
        self.harness.join_as_operator();
        self.clients = (0..count).map(|index| join(&mut self.harness, index)).collect();
        let (rate, ticks) = (u64::from(game.settings.tick_rate), game.settings.ticks_in(time));
        let mut slow = Vec::new();
        for tick in 1..=ticks {
            let (last, cut) = (count - 1, ticks / 3..ticks / 3 + 3 * rate);
            if count > 1 && *self.harness.client(self.clients[1]).status() != Status::Joining {
                self.harness.set_link(
                    self.clients[1],
                    if cut.contains(&tick) { LinkConditions { loss: 1.0, ..LOSSY } } else { LOSSY },
                );
            }
            if count > 2 && tick == ticks / 2 {
                self.harness.client_mut(self.clients[last]).leave();
            } else if count > 2 && tick == ticks / 2 + 6 * rate {
                self.clients[last] = join(&mut self.harness, last);
            }
            if tick == ticks * 4 / 5 {
                // The first tick after it builds a world, as the very first does.
                self.harness.restart();
                self.harness.tick();
            }
            self.harness.tick();
            slow.extend(
                Some(self.harness.tick_time())
                    .filter(|took| tick > 1 && *took > game.settings.step()),
            );
            if tick % rate == 0 {
                self.compare_views();
            }
            if tick % (ticks / 8).max(1) == 0 {
                self.harness
                    .unrestorable("check")
                    .into_iter()
                    .for_each(|detail| self.find("restore", detail));
            }
        }
        if let Some(longest) =
            slow.iter().max().filter(|_| slow.len() as f64 > MOST_SLOW * ticks as f64)
        {
            self.find("slow_ticks", format!("{} of {ticks} ticks took longer than the step of {:.0?}; the longest took {longest:.0?}", slow.len(), game.settings.step()));
        }
        (0..count).for_each(|index| self.judge_client(index));
    }

    fn compare_views(&mut self) {
        let before = std::mem::take(&mut self.lasting);
        for (index, client) in self.clients.clone().into_iter().enumerate() {
            let Some((world, client)) = self
                .harness
                .world_and_client(client)
                .filter(|(_, client)| *client.status() == Status::Playing)
            else {
                continue;
            };
            for difference in audit::differences(world, (client.view(), client.registry())) {
                let key = (index, difference);
                let seconds = before.get(&key).unwrap_or(&0) + 1;
                if seconds == PERSISTENCE {
                    self.find("view", format!("{} in a client for {PERSISTENCE} s; the room sends only what Bevy marks as changed", key.1.0));
                }
                self.lasting.insert(key, seconds);
            }
        }
    }

    fn judge_client(&mut self, index: usize) {
        let client = self.harness.client(self.clients[index]);
        let (status, Accuracy { ticks, corrections, wrong, .. }) =
            (client.status().clone(), client.accuracy().clone());
        if let Status::Ended(
            why @ (Refusal::Malformed(_)
            | Refusal::TooLarge(_)
            | Refusal::Flooding
            | Refusal::TooSlow
            | Refusal::MapMismatch(_)),
        ) = status
        {
            self.find("disconnect", why.to_string());
        }
        let counts = wrong
            .into_iter()
            .map(|(name, count)| (format!("`{name}`"), count))
            .chain([("the position".into(), corrections)]);
        for (what, _) in counts.filter(|(_, count)| {
            link(index) != LOSSY && *count > 5 && *count as f64 > MOST_MISPREDICTED * ticks as f64
        }) {
            self.find("prediction", format!("on a clean link {what} was wrong in over a tenth of the ticks; movement must depend only on its arguments, and other systems must change its state rarely"));
        }
    }
}
