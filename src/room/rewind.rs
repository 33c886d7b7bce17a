//! Scenes of the room as it is and as it was, and the past of a game's own components.

use std::{borrow::Cow, collections::VecDeque};

use bevy_app::App;
use bevy_ecs::{prelude::*, system::SystemParam};
use bevy_math::Vec3;

use super::{
    Body, BodyOf, Rewindable, RoomInfo, Stage,
    history::{History, Solidity, SwitchedOff},
    inspection::{Shot, Watched},
    seats::{Seated, Seats},
    stage,
};
use crate::{
    protocol::{NetId, Obstacle},
    sim::{Eligible, Moment, Scene},
};

/// Gives scenes to query, in a room that has a physics plugin or hitboxes. Only the poses and hitboxes of
/// [`Rewindable`] entities go back, and nothing is moved to do so. Before `Stage::History` the newest tick
/// is the last one.
#[derive(SystemParam)]
pub struct Rewind<'w, 's> {
    /// Bevy quotes this name when a room that lacks it fails to start.
    physics_plugin_or_hitboxes: Res<'w, History>,
    info: Res<'w, RoomInfo>,
    seats: Res<'w, Seats>,
    present: Query<
        'w,
        's,
        (),
        (Or<(With<Solidity>, With<Rewindable>)>, Or<(Without<SwitchedOff>, With<Obstacle>)>),
    >,
    players: Query<'w, 's, (&'static Seated, Option<&'static Body>)>,
    bodies: Query<'w, 's, &'static BodyOf>,
    watched: Option<Res<'w, Watched>>,
    actors: Query<'w, 's, &'static NetId, With<Rewindable>>,
}

impl Eligible<Entity> for Rewind<'_, '_> {
    fn is_eligible(&self, entity: Entity) -> bool {
        self.present.contains(entity)
    }

    fn saw_ray(
        &self,
        scene: &Scene<Entity>,
        caster: Option<Entity>,
        [from, to]: [Vec3; 2],
        hit: Option<Entity>,
    ) {
        let Some(watched) = self.watched.as_ref().filter(|watched| self.info.now < watched.until)
        else {
            return;
        };
        let used = scene.moment().used;
        if used < self.physics_plugin_or_hitboxes.colliders.actors.tick as f64 {
            let seat = caster
                .and_then(|body| Some(self.players.get(self.bodies.get(body).ok()?.0).ok()?.0.0));
            let hit = hit.and_then(|actor| {
                Some((*self.actors.get(actor).ok()?, scene.pose(actor)?.position))
            });
            watched.add(Shot {
                tick: self.info.tick,
                seat,
                from,
                to,
                ticks_back: self.info.tick as f64 - used,
                hit,
            });
        }
    }
}

impl Rewind<'_, '_> {
    /// The live scene. Queries pass through `caster`.
    pub fn now(&self, caster: Option<Entity>) -> Scene<'_, Entity> {
        self.at(self.physics_plugin_or_hitboxes.colliders.actors.tick as f64, caster)
    }

    /// The scene at a tick that the game trusts, as far back as the history and the round go.
    pub fn at(&self, tick: f64, caster: Option<Entity>) -> Scene<'_, Entity> {
        self.scene(tick, f64::NEG_INFINITY, caster)
    }

    /// The scene that a player says they saw, as far back as their link makes likely and `max_rewind`
    /// allows. `who` is the player or their body, which queries pass through.
    pub fn seen_by(&self, who: Entity, view_tick: f64) -> Scene<'_, Entity> {
        let (settings, player) = (
            self.info.settings(),
            self.players.get(self.bodies.get(who).map_or(who, |body_of| body_of.0)).ok(),
        );
        let ticks = |time: std::time::Duration| time.as_secs_f64() * f64::from(settings.tick_rate);
        let seat = player.and_then(|(seated, _)| self.seats.get(seated.0));
        let link = seat.and_then(|seat| {
            Some(seat.connection.as_ref()?.viewer.least_trip() as f64 + f64::from(seat.inputs.lead))
        });
        let furthest = (link.unwrap_or(0.0) + ticks(settings.interpolation_limit()) + 1.0)
            .min(ticks(settings.max_rewind));
        self.scene(
            view_tick,
            self.info.tick as f64 - furthest,
            Some(player.and_then(|(_, body)| body).map_or(who, Body::entity)),
        )
    }

    fn scene(&self, asked: f64, oldest: f64, caster: Option<Entity>) -> Scene<'_, Entity> {
        let colliders = &*self.physics_plugin_or_hitboxes.colliders;
        let newest = colliders.actors.tick as f64;
        let oldest = oldest
            .max(colliders.actors.oldest_tick().max(self.info.round_start) as f64)
            .min(newest);
        // In this order, NaN becomes the present.
        Scene::new(
            Cow::Borrowed(colliders),
            Moment { asked, used: asked.min(newest).max(oldest) },
            caster,
            Some(self),
        )
    }
}

/// Each value with the tick that it began in, oldest first.
#[derive(Component)]
struct Changes<T: Component>(VecDeque<(u64, Option<T>)>);

#[derive(Resource)]
struct IsRecorded<T: Component>(std::marker::PhantomData<T>);

/// The recent values of a component that the rules gave to `app.record`.
#[derive(SystemParam)]
pub struct Past<'w, 's, T: Component> {
    changes: Query<'w, 's, &'static Changes<T>>,
    _needs_app_record: Res<'w, IsRecorded<T>>,
}

impl<T: Component> Past<'_, '_, T> {
    /// The value at the end of the whole tick nearest to `tick`, such as a scene's `moment().used`.
    pub fn at(&self, entity: Entity, tick: f64) -> Option<&T> {
        self.changes
            .get(entity)
            .ok()?
            .0
            .iter()
            .rfind(|(since, _)| *since as f64 <= tick.round())?
            .1
            .as_ref()
    }
}

pub(super) fn record<T: Component + Clone>(app: &mut App) {
    let note = |changed: Query<(Entity, &T), Changed<T>>,
                mut removed: RemovedComponents<T>,
                mut pasts: Query<&mut Changes<T>>,
                info: Res<RoomInfo>,
                mut commands: Commands| {
        let oldest = info.tick.saturating_sub(info.settings().history_len().into());
        for (entity, value) in removed
            .read()
            .map(|entity| (entity, None))
            .chain(changed.iter().map(|(entity, value)| (entity, Some(value.clone()))))
        {
            if let Ok(mut past) = pasts.get_mut(entity) {
                while past.0.get(1).is_some_and(|(since, _)| *since <= oldest) {
                    past.0.pop_front();
                }
                past.0.push_back((info.tick, value));
            } else if value.is_some() {
                commands.entity(entity).try_insert(Changes([(info.tick, value)].into()));
            }
        }
    };
    app.insert_resource(IsRecorded::<T>(std::marker::PhantomData));
    stage::open_with(app, Stage::History, note);
}
