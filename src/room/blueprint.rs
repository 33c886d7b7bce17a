//! All that is needed to make a game's rooms, and the trial that finds wiring mistakes at start.

use std::{any::Any, sync::Arc, time::Duration};

use bevy_app::App;
use bevy_ecs::{prelude::*, reflect::AppTypeRegistry};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::{
    Room, RoomPlan, Settings,
    faults::UNMET_PARAMETER,
    mail::{Arrival, Ending, Inbound, Report, Sitting},
    save::table::Traced,
};
use crate::protocol::{
    LinkId, Maps, PlayerId, Refusal, SeatId, WiringError, message::Item, post::Cap,
    registry::Registry, save::Stored,
};
use crate::sim::models::Models;

pub(crate) type Rules = Arc<dyn Fn(&mut App) + Send + Sync>;

/// A game's typed room options, with the type erased.
#[derive(Clone)]
pub(crate) struct OptionsRule {
    defaults: Value,
    check: Arc<dyn Fn(Value, &Maps) -> Result<Value, String> + Send + Sync>,
    pub(super) insert: fn(&mut World, &Value),
}

impl OptionsRule {
    pub fn new<O: Resource + Default + Serialize + DeserializeOwned>(
        check: impl Fn(&O, &Maps) -> Result<(), String> + Send + Sync + 'static,
    ) -> Self {
        Self {
            defaults: serde_json::to_value(O::default()).unwrap_or_default(),
            check: Arc::new(move |json, maps| {
                let options = O::deserialize(json).map_err(|error| error.to_string())?;
                check(&options, maps)?;
                // What is stored must read back: 1e300 is an `f32` only until it is written.
                let json = serde_json::to_value(options).map_err(|error| error.to_string())?;
                O::deserialize(&json).map(|_| json).map_err(|_| "a number is out of range".into())
            }),
            insert: |world, json| world.insert_resource(O::deserialize(json).unwrap_or_default()),
        }
    }

    /// Lays the given fields over the defaults.
    fn complete(&self, given: Option<&Value>, maps: &Maps) -> Result<Value, String> {
        let mut options = self.defaults.clone();
        match (given, &mut options) {
            (None, _) => {}
            (Some(Value::Object(given)), Value::Object(fields)) => {
                for (key, value) in given {
                    let Some(field) = fields.get_mut(key) else {
                        return Err(format!(
                            "there is no option {key:?}; the defaults are {}",
                            self.defaults
                        ));
                    };
                    field.clone_from(value);
                }
            }
            (Some(given), whole) => whole.clone_from(given),
        }
        (self.check)(options, maps)
    }
}

pub(crate) struct Blueprint {
    pub name: String,
    pub registry: Arc<Registry>,
    pub settings: Settings,
    /// What one client may send, by lane.
    pub(super) caps: Vec<Cap>,
    pub(super) rules: Rules,
    pub(super) options: Option<OptionsRule>,
    /// One for all rooms: filling it is most of what a plugin with reflection costs.
    pub(super) reflection: AppTypeRegistry,
    /// The game's scripts, in a form that only `kit` knows.
    pub(super) cast: Box<dyn Any + Send + Sync>,
    pub(super) models: Arc<Models>,
    pub(super) traced: Traced,
}

impl Blueprint {
    pub fn new(
        name: String,
        registry: Arc<Registry>,
        settings: Settings,
        rules: Rules,
        options: Option<OptionsRule>,
        cast: Box<dyn Any + Send + Sync>,
    ) -> Result<Arc<Self>, WiringError> {
        if settings.player_host && (registry.pulse.is_some() || !registry.movements.is_empty()) {
            return Err(WiringError("`player_host` cannot go with pulses or `protocol.predict`, which the server must run".into()));
        }
        let blueprint = Arc::new(Self {
            models: Models::of(&registry, settings.space).map_err(WiringError)?,
            reflection: AppTypeRegistry::default(),
            traced: Traced::default(),
            caps: settings.caps(&registry),
            name,
            registry,
            settings,
            rules,
            options,
            cast,
        });
        blueprint.settings.check().map_err(|fault| WiringError(fault.to_string()))?;
        blueprint.try_a_room().map_err(WiringError)?;
        Ok(blueprint)
    }

    /// The options that a room made with `given` would have, in one canonical form.
    pub fn options(&self, given: Option<&Value>) -> Result<Value, Refusal> {
        match (&self.options, given) {
            (Some(rule), _) => {
                rule.complete(given, &self.registry.maps).map_err(Refusal::BadOptions)
            }
            (None, None) => Ok(Value::Null),
            (None, Some(_)) => Err(Refusal::BadOptions("this game takes none".into())),
        }
    }

    /// For a room from the store, whose options an earlier build may have taken.
    pub fn plan_stored(
        self: &Arc<Self>,
        name: String,
        options: &str,
        epoch: u64,
        stored: Stored,
    ) -> Result<RoomPlan, String> {
        let given: Option<Value> = serde_json::from_str(options)
            .map_err(|error| format!("its options are damaged: {error}"))?;
        // A room that starts afresh has nothing that depends on them.
        let options = self.options(given.as_ref()).or_else(|refusal| {
            if stored.history.is_empty() { self.options(None) } else { Err(refusal) }
        });
        Ok(RoomPlan {
            epoch,
            stored,
            ..RoomPlan::new(self.clone(), name, options.map_err(|refusal| refusal.to_string())?)
        })
    }

    /// Seats a player in a room that nobody sees and lets them leave again.
    fn try_a_room(self: &Arc<Self>) -> Result<(), String> {
        let options =
            self.options(None).map_err(|refusal| format!("its default options fail: {refusal}"))?;
        for (name, queue) in &self.settings.queues {
            self.options(queue.options.as_ref())
                .map_err(|refusal| format!("in the queue `{name}`, {refusal}"))?;
        }
        let mut room =
            Room::new(RoomPlan::new(self.clone(), "trial".into(), options), || Duration::ZERO);
        let (seat, link, player) = (SeatId(0), LinkId(0), PlayerId("trial".into()));
        let arrival = Arrival {
            sitting: Sitting::new(seat, player, "trial".into(), 0),
            link,
            returning: false,
        };
        let script = [
            Some(Inbound::Arrive(arrival.into())),
            None,
            None,
            Some(Inbound::Link(seat, link, Item::Close(Refusal::Left))),
        ];
        let mut inbox = Vec::new();
        for (inbound, tick) in script.into_iter().zip(0..) {
            inbox.extend(inbound);
            for report in room.tick(self.settings.step() * tick, &mut inbox).reports {
                match report {
                    Report::Ended(Ending::Failed(Refusal::RoomFailed(cause))) => return Err(cause),
                    Report::CharacterWanted(player, number) => {
                        inbox.push(Inbound::Character(player, number, Ok(Default::default())))
                    }
                    Report::Fault(fault) if fault.kind == UNMET_PARAMETER => {
                        return Err(format!("`{}` cannot run: {}", fault.source, fault.message));
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }
}
