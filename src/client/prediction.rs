//! Runs shared movement for a client's own body, ahead of the room.
//!
//! It keeps the state that it predicted for each tick since the room's last word. When the room's state
//! for a tick differs, it starts from that and runs the ticks again.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
    time::Duration,
};

use bevy_platform::collections::HashMap;

use super::{ClientEvent, Letter, events::Typed, pulses::Pulses, smoothing::Smoother};
use crate::{
    protocol::{
        Driven, NetId, Pose, Space, codec, limits,
        message::Welcome,
        registry::{Kind, Registry},
        track::Track,
        view::{Change, Held, View},
    },
    sim::{Output, Step, movement, terrain::Terrain},
};

/// Poses this close are the same: the room's has been through a `Transform`.
const SAME: f32 = 1e-4;
/// A larger error counts as a correction.
const CORRECTION_METRES: f32 = 0.01;
/// With no word from the room for this long, the body stops.
const LONGEST: Duration = Duration::from_secs(2);
/// How long a launched entity shows after the room has agreed to it, if it does not arrive.
const LAUNCH_GRACE: Duration = Duration::from_millis(500);

/// By this long after a launch, the room has sent how the entity moves.
const FIRST_TRACK_TICKS: u64 = 4;

/// How a client's predictions have turned out.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Accuracy {
    /// The ticks that the room has confirmed or corrected.
    pub ticks: u64,
    /// Those at which the body was over 1 cm off, teleports aside.
    pub corrections: u64,
    /// How often each predicted component was wrong, by its name.
    pub wrong: BTreeMap<String, u64>,
}

#[derive(Clone)]
struct State {
    pose: Pose,
    /// By `Prediction::kinds`.
    values: Vec<Option<Vec<u8>>>,
    next_id: u64,
    pulses: u64,
}

/// What the rest of the client lends to a run.
pub(super) struct Context<'a> {
    pub terrain: &'a mut Terrain,
    pub pulses: &'a Pulses,
    pub view: &'a mut View,
    pub changes: &'a mut Vec<Change>,
    pub events: &'a mut VecDeque<ClientEvent>,
}

pub(super) struct Prediction {
    registry: Arc<Registry>,
    kinds: Vec<Kind>,
    tick_rate: u32,
    body: NetId,
    teleports: Option<Vec<u8>>,
    /// The first is the room's, at the tick `base`. There are none while there is no body to predict.
    states: VecDeque<State>,
    base: u64,
    /// The pose a tick before the last state.
    before: Pose,
    inputs: VecDeque<(u64, Vec<u8>)>,
    /// The last tick and the last pulse whose effects have fired.
    fired: (u64, u64),
    /// Each with the straight flight that shows until the room's is known.
    launches: HashMap<NetId, Track>,
    /// The terrain has changed since the states were made.
    pub is_stale: bool,
    pub smoother: Smoother,
    pub accuracy: Accuracy,
}

impl Prediction {
    pub fn new(registry: Arc<Registry>) -> Self {
        let mut kinds: Vec<_> = movement::all(&registry)
            .flat_map(|movement| &movement.states)
            .filter_map(|state| registry.kind_by_id(*state))
            .collect();
        kinds.sort_unstable();
        kinds.dedup();
        let (states, inputs, launches, smoother, accuracy) = Default::default();
        Self {
            registry,
            kinds,
            tick_rate: 1,
            body: NetId::NONE,
            teleports: None,
            states,
            base: 0,
            before: Pose::default(),
            inputs,
            fired: (0, 0),
            launches,
            is_stale: false,
            smoother,
            accuracy,
        }
    }

    /// For a room that has been restored.
    pub fn renewed(&self) -> Self {
        Self { accuracy: self.accuracy.clone(), ..Self::new(self.registry.clone()) }
    }

    /// A new link has a new clock.
    pub fn restart(&mut self, welcome: &Welcome) {
        self.tick_rate = welcome.motion.tick_rate;
        self.inputs.clear();
    }

    fn ticks_in(&self, time: Duration) -> u64 {
        (time.as_secs_f64() * f64::from(self.tick_rate)) as u64
    }

    fn last_tick(&self) -> u64 {
        self.base + self.states.len().saturating_sub(1) as u64
    }

    pub fn is_active(&self) -> bool {
        !self.states.is_empty()
    }

    pub fn shown(&self, id: NetId, kind: Kind) -> Option<&[u8]> {
        let state = self.states.back().filter(|_| id == self.body)?;
        state.values[self.kinds.binary_search(&kind).ok()?].as_deref()
    }

    /// The tick that predicted things are drawn at, when the client is playing `tick`.
    pub fn drawn_tick(&self, tick: f64) -> f64 {
        let last = self.last_tick() as f64;
        (tick - 1.0).clamp(last - 1.0, last)
    }

    pub fn newest_pose(&self) -> Option<Pose> {
        self.states.back().map(|state| state.pose)
    }

    /// The pose of the body, or of something that it has launched.
    pub fn pose(&self, held: &Held, tick: f64) -> Option<Pose> {
        let (last, tick) = (self.newest_pose()?, self.drawn_tick(tick));
        if held.id == self.body {
            return Some(
                self.smoother
                    .show(self.before.lerp(last, (tick + 1.0 - self.last_tick() as f64) as f32)),
            );
        }
        // The room's first track of anything stands still, since it is measured from one pose.
        let own = self.launches.get(&held.id)?;
        let track = held
            .trail
            .as_ref()
            .map(|trail| &trail.newest)
            .filter(|track| {
                track.tick > 0 && (!track.is_still() || self.base > own.tick + FIRST_TRACK_TICKS)
            })
            .unwrap_or(own);
        Some(track.at(tick.max(track.tick as f64)))
    }

    pub fn note_input(&mut self, tick: u64, bytes: &[u8]) {
        while self.inputs.pop_back_if(|(stamp, _)| *stamp >= tick).is_some() {}
        self.inputs.push_back((tick, bytes.into()));
        let oldest = tick.saturating_sub(2 * self.ticks_in(LONGEST));
        while self.inputs.pop_front_if(|(stamp, _)| *stamp < oldest).is_some() {}
    }

    pub fn fade(&mut self, now: Duration) {
        self.smoother.fade(now, self.newest_pose() == Some(self.before));
    }

    /// The view holds the body as the room had it at `tick`.
    pub fn reconcile(&mut self, tick: u64, body: NetId, context: &mut Context) {
        let held = context.view.get(body);
        let Some((held, truth)) =
            held.and_then(|held| Some((held, self.read(held, context.pulses.used)?)))
        else {
            self.states.clear();
            return self.tidy_launches(0, context);
        };
        let teleports = held.bytes(Kind::TELEPORTS).map(Vec::from);
        let has_jumped = (std::mem::replace(&mut self.body, body) != body)
            | (std::mem::replace(&mut self.teleports, teleports.clone()) != teleports);
        let (last_tick, old) = (self.last_tick(), self.newest_pose());
        let passed = tick
            .checked_sub(self.base)
            .map(|passed| passed as usize)
            .filter(|passed| *passed < self.states.len() && !has_jumped);
        if let Some(passed) = passed {
            self.accuracy.ticks += passed as u64;
            self.states.drain(..passed);
        }
        self.base = tick;
        let next_id = truth.next_id;
        if !(passed.is_some() && self.compare(&truth)) | std::mem::take(&mut self.is_stale) {
            self.before = truth.pose;
            self.states = [truth].into();
            self.catch_up(last_tick, context);
            context.changes.extend(self.kinds.iter().map(|kind| Change::Value(body, *kind)));
            match old.zip(self.newest_pose()).filter(|_| !has_jumped) {
                Some((old, new)) if !old.is_near(new, SAME) => self.smoother.correct(old, new),
                Some(_) => {}
                None => self.smoother.snap(),
            }
        }
        self.tidy_launches(next_id, context);
    }

    fn read(&self, held: &Held, pulses: u64) -> Option<State> {
        let Driven { next_id, .. } =
            codec::decode(held.bytes(self.registry.kind_of::<Driven>()?)?)?;
        let values = self.kinds.iter().map(|kind| held.bytes(*kind).map(Vec::from)).collect();
        Some(State { pose: held.trail.as_ref()?.newest.pose, values, next_id, pulses })
    }

    /// Returns whether the first state is right.
    fn compare(&mut self, truth: &State) -> bool {
        let guess = &self.states[0];
        self.accuracy.corrections +=
            u64::from(guess.pose.position.distance(truth.pose.position) > CORRECTION_METRES);
        for (kind, _) in self
            .kinds
            .iter()
            .zip(guess.values.iter().zip(&truth.values))
            .filter(|(_, (guess, truth))| guess != truth)
        {
            *self
                .accuracy
                .wrong
                .entry(self.registry.types[usize::from(kind.0)].checked.schema.name.clone())
                .or_default() += 1;
        }
        guess.pose.is_near(truth.pose, SAME)
            && (&guess.values, guess.next_id, guess.pulses)
                == (&truth.values, truth.next_id, truth.pulses)
    }

    /// Withdraws what is no longer predicted, and what the room agreed to but never showed.
    fn tidy_launches(&mut self, confirmed: u64, context: &mut Context) {
        let (predicted, overdue) = (
            self.states.back().map_or(0, |state| state.next_id),
            self.base.saturating_sub(self.ticks_in(LAUNCH_GRACE)),
        );
        self.launches.retain(|id, track| {
            if !(confirmed..predicted).contains(&id.0)
                && (id.0 >= confirmed || track.tick < overdue)
            {
                context.view.withdraw(*id, context.changes);
            }
            context.view.get(*id).is_some()
        });
    }

    /// Runs each tick up to `tick` that has not been run.
    pub fn catch_up(&mut self, tick: u64, context: &mut Context) {
        let tick = tick.min(self.base + self.ticks_in(LONGEST));
        while self.last_tick() < tick
            && let Some(last) = self.states.back().cloned()
        {
            self.before = last.pose;
            let next = self.run(self.last_tick() + 1, last.clone(), context);
            let changed = self
                .kinds
                .iter()
                .zip(last.values.iter().zip(&next.values))
                .filter(|(_, (old, new))| old != new);
            context.changes.extend(changed.map(|(kind, _)| Change::Value(self.body, *kind)));
            self.states.push_back(next);
        }
    }

    fn run(&mut self, tick: u64, mut state: State, context: &mut Context) -> State {
        let hold = self.ticks_in(limits::INPUT_HOLD);
        let input = self
            .inputs
            .iter()
            .rfind(|(stamp, _)| *stamp <= tick)
            .filter(|(stamp, _)| tick - stamp <= hold)
            .map(|(_, bytes)| &bytes[..]);
        let pulse = context.pulses.after(state.pulses).filter(|pulse| pulse.tick <= tick);
        state.pulses += u64::from(pulse.is_some());
        let is_first_run =
            if pulse.is_some() { state.pulses > self.fired.1 } else { tick > self.fired.0 };
        self.fired = (self.fired.0.max(tick), self.fired.1.max(state.pulses));
        context.terrain.advance(tick as f64);
        let pulse = self
            .registry
            .pulse
            .as_ref()
            .zip(pulse)
            .map(|(declared, pulse)| (declared.checked.id, &pulse.bytes[..]));
        let seconds = (Duration::from_secs(1) / self.tick_rate).as_secs_f32();
        let mut step = Step {
            pose: state.pose,
            seconds,
            scene: context.terrain.scene(tick, self.body),
            pulse,
            next_id: state.next_id,
            outputs: Vec::new(),
        };
        for movement in movement::all(&self.registry) {
            let places: Vec<_> = movement
                .states
                .iter()
                .filter_map(|state| {
                    self.kinds.binary_search(&self.registry.kind_by_id(*state)?).ok()
                })
                .collect();
            let Some(values) = places
                .iter()
                .map(|place| state.values[*place].as_deref())
                .collect::<Option<Vec<_>>>()
            else {
                continue;
            };
            for (place, value) in places
                .iter()
                .zip((movement.run_encoded)(&mut step, input, &values).unwrap_or_default())
            {
                state.values[*place] = Some(value);
            }
        }
        for output in step.outputs {
            match output {
                Output::Effect(effect) if is_first_run => {
                    context.events.push_back(ClientEvent::Effect(Letter {
                        from: None,
                        value: Typed(effect.type_id, effect.bytes.into()),
                    }))
                }
                Output::Effect(_) => {}
                Output::Launch { id, pose, velocity, value } => {
                    self.launches.insert(
                        id,
                        Track {
                            tick: tick - 1,
                            pose,
                            velocity: velocity * seconds,
                            ..Track::default()
                        },
                    );
                    if context.view.get(id).is_none() || context.view.is_foreseen(id) {
                        context.view.foresee(
                            id,
                            Some(pose),
                            self.registry
                                .kind_by_id(value.type_id)
                                .map(|kind| (kind, value.bytes.into()))
                                .into_iter(),
                        );
                        context.changes.push(Change::Entered(id));
                    }
                }
            }
        }
        let Step { mut pose, next_id, .. } = step;
        if context.terrain.colliders.models.space == Space::TwoD {
            pose.position.z = 0.0;
        }
        State { pose, next_id, ..state }
    }
}
