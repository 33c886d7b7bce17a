//! Copies what changed in the world into the records. The only part of delivery that reads
//! components.

use std::mem;

use bevy_ecs::{change_detection::Tick, component::ComponentId, prelude::*};
use bevy_transform::components::Transform;
use smallvec::SmallVec;

use super::{
    State,
    records::{Changes, Gate, Keeper, ROOM, Reach, Records, Slot},
};
use crate::{
    protocol::{
        Audience, NetId, Ownership, Parent, Player, Pose, Team, Teleported, Teleports, codec,
        erased::Scanner, limits, registry::Kind, schema::Usage, shape::References,
    },
    room::{
        AlwaysVisible, BodyOf, Held, Owner, Owns, Replicated, Rewindable, RoomInfo, SeenBy,
        entities::Census, faults,
    },
};

/// Entities whose standing may have changed. A child follows its parents, so it is always one.
type Restated = Or<(
    Changed<NetId>,
    Added<Transform>,
    Changed<Owner>,
    Changed<Held>,
    Changed<Team>,
    Changed<BodyOf>,
    Changed<SeenBy>,
    Changed<AlwaysVisible>,
    Changed<Rewindable>,
    Changed<Teleported>,
    With<ChildOf>,
)>;

/// What was kept from clients: the type, and what is wrong with it.
type Quarantined = Vec<(String, String)>;

pub(super) struct Gatherer {
    scanners: Vec<(Kind, ComponentId, Scanner)>,
    /// The components whose removal changes an entity's standing.
    standing: [ComponentId; 9],
    restated: QueryState<Entity, (With<Replicated>, Restated)>,
    moved: QueryState<
        (Entity, &'static Transform),
        (With<Replicated>, Without<ChildOf>, Changed<Transform>),
    >,
    lost_standing: Vec<Entity>,
    lost_values: Vec<(Entity, Kind)>,
    last_round: Tick,
    buffer: Vec<u8>,
}

impl FromWorld for Gatherer {
    fn from_world(world: &mut World) -> Self {
        let blueprint = world.resource::<RoomInfo>().blueprint.clone();
        let held = blueprint.registry.kinds().filter(|(kind, declared)| match *kind {
            Kind::HOST_INPUT | Kind::PLAYER_HOST => blueprint.settings.player_host,
            kind => kind >= Kind::PLAYER && declared.audience != Audience::Server,
        });
        Self {
            scanners: held
                .map(|(kind, declared)| {
                    (kind, (declared.access.register)(world), (declared.access.scanner)(world))
                })
                .collect(),
            standing: [
                world.register_component::<Transform>(),
                world.register_component::<Owner>(),
                world.register_component::<Held>(),
                world.register_component::<Team>(),
                world.register_component::<BodyOf>(),
                world.register_component::<SeenBy>(),
                world.register_component::<AlwaysVisible>(),
                world.register_component::<Rewindable>(),
                world.register_component::<ChildOf>(),
            ],
            restated: world.query_filtered(),
            moved: world.query_filtered(),
            lost_standing: Vec::new(),
            lost_values: Vec::new(),
            last_round: Tick::new(0),
            buffer: Vec::new(),
        }
    }
}

impl Gatherer {
    pub fn note_removals(&mut self, world: &mut World) {
        self.lost_standing.extend(self.standing.iter().flat_map(|id| world.removed_with_id(*id)));
        for (kind, id, _) in &self.scanners {
            self.lost_values.extend(world.removed_with_id(*id).map(|entity| (entity, *kind)));
        }
        world.clear_trackers();
    }

    pub fn gather(&mut self, world: &mut World, state: &mut State) {
        let State { records, grid, again, .. } = state;
        grid.begin_round();
        records.begin_round(world.resource::<RoomInfo>().tick);

        let mut census = world.resource_mut::<Census>();
        let born = mem::take(&mut census.born);
        census.gone.drain(..).for_each(|id| records.remove(id));
        // In the order of the ids, so that slots do not tell which entity took a fresh one first.
        let mut born: Vec<_> = born
            .into_iter()
            .filter_map(|entity| Some((*world.get::<NetId>(entity)?, entity)))
            .collect();
        born.sort_unstable();
        for (id, entity) in born {
            if id != NetId::NONE && records.slot_of_id(id).is_none() {
                records.add(id, Some(entity));
            }
        }

        let mut quarantined = Quarantined::new();
        let since = mem::replace(&mut self.last_round, world.increment_change_tick());
        world.last_change_tick_scope(since, |world| {
            self.gather_motion(world, records, &mut quarantined);
            self.gather_values(world, records, &mut quarantined);
        });
        again.drain(..).for_each(|(id, kind)| records.send_again(id, kind));
        records.steer_tracks();
        grid.update(records);
        for (type_name, problem) in quarantined {
            faults::quarantine(
                world,
                &type_name,
                format!("{problem}; clients keep the last good value"),
            );
        }
    }

    fn gather_motion(
        &mut self,
        world: &World,
        records: &mut Records,
        quarantined: &mut Quarantined,
    ) {
        let mut restate = |entity| {
            let (slot, entity) =
                records.slot_of_entity(entity).zip(world.get_entity(entity).ok())?;
            let team = records[slot].team;
            restate(world, entity, records, slot, quarantined);
            entity.get::<Owns>().filter(|_| records[slot].team != team)
        };
        for entity in self.restated.iter(world).chain(self.lost_standing.drain(..)) {
            // What a player owns follows them to their new team.
            restate(entity).into_iter().flat_map(Owns::iter).for_each(|owned| _ = restate(owned));
        }
        self.moved.iter(world).for_each(|(entity, transform)| {
            if let Some(slot) = records.slot_of_entity(entity) {
                set_transform(records, slot, Some(transform), quarantined);
            }
        });
    }

    fn gather_values(
        &mut self,
        world: &World,
        records: &mut Records,
        quarantined: &mut Quarantined,
    ) {
        let registry = &world.resource::<RoomInfo>().blueprint.registry;
        // A value that was removed and put back counts as changed, so the scan below restores it.
        for (entity, kind) in self.lost_values.drain(..) {
            let is_resource = registry
                .get(kind)
                .is_some_and(|declared| declared.checked.schema.usage == Usage::Resource);
            if let Some(slot) =
                if is_resource { Some(ROOM) } else { records.slot_of_entity(entity) }
            {
                records.set_value(slot, kind, None, References::new());
            }
        }
        for (kind, _, scanner) in &mut self.scanners {
            let Some(declared) = registry.get(*kind) else { continue };
            scanner(world, &mut self.buffer, &mut |entity, bytes| {
                let Some(slot) = entity.map_or(Some(ROOM), |entity| records.slot_of_entity(entity))
                else {
                    return;
                };
                let inspect = |bytes| {
                    declared
                        .checked
                        .inspect(bytes, limits::VALUE_BYTES)
                        .map_err(|refusal| refusal.to_string())
                };
                match bytes.and_then(|bytes| Ok((bytes, inspect(bytes)?))) {
                    Ok((bytes, references)) => {
                        records.set_value(slot, *kind, Some(bytes), references)
                    }
                    Err(problem) => quarantined.push((
                        declared.checked.schema.name.clone(),
                        format!("on {}: {problem}", records[slot].id),
                    )),
                }
            });
        }
    }
}

fn is_on_roster(world: &World, player: &Player) -> bool {
    let (seat, first_npc) =
        (u32::from(player.seat().0), world.resource::<RoomInfo>().settings().first_npc_seat());
    seat.checked_sub(first_npc).unwrap_or(seat) < limits::ROSTER_SEATS.into()
}

fn keeper_of(entity: &EntityRef) -> Keeper {
    match crate::room::ownership::owner_of(*entity) {
        Some(player) => Keeper::Player(player),
        None if entity.contains::<Held>() => Keeper::Held,
        None => Keeper::Server,
    }
}

fn set_transform(
    records: &mut Records,
    slot: Slot,
    transform: Option<&Transform>,
    quarantined: &mut Quarantined,
) {
    match transform.map(|transform| records.codec.admit(Pose::from(transform))) {
        Some(None) => quarantined.push((
            "Transform".into(),
            format!("on {} it is not finite or is out of range", records[slot].id),
        )),
        pose => records.set_pose(slot, pose.flatten()),
    }
}

fn set_derived(
    records: &mut Records,
    slot: Slot,
    kind: Kind,
    value: Option<impl serde::Serialize>,
    target: Option<NetId>,
) {
    let bytes = value.map(|value| codec::encode(&value));
    let references = target.zip(bytes.as_ref()).map(|(id, bytes)| (id, 0..bytes.len()));
    records.set_value(slot, kind, bytes.as_deref(), references.into_iter().collect());
}

/// Works out everything about an entity that depends on more than one component: its parent, its
/// owner, where it counts as being and who may see it.
fn restate(
    world: &World,
    entity: EntityRef,
    records: &mut Records,
    slot: Slot,
    quarantined: &mut Quarantined,
) {
    let parent_of = |entity: &EntityRef| world.get_entity(entity.get::<ChildOf>()?.parent()).ok();
    let lineage: SmallVec<[EntityRef; 4]> =
        std::iter::successors(Some(entity), parent_of).take(limits::VALUE_DEPTH).collect();
    let replicated =
        || lineage.iter().enumerate().filter(|(_, member)| member.contains::<Replicated>());
    // Parents that are not replicated are folded into the pose.
    let fold = |members: &[EntityRef]| {
        members
            .iter()
            .filter_map(|member| member.get::<Transform>().copied())
            .reduce(|inner, outer| outer * inner)
    };

    let parent = replicated().nth(1);
    let parent_id = parent.and_then(|(_, parent)| parent.get::<NetId>().copied());
    let transform = fold(&lineage[..parent.map_or(lineage.len(), |(depth, _)| depth)])
        .filter(|_| entity.contains::<Transform>());
    let topmost =
        replicated().rfind(|(_, member)| member.contains::<Transform>()).map(|(depth, _)| depth);
    let is_child = topmost.is_some_and(|depth| depth > 0);
    let anchor = topmost
        .and_then(|depth| records.admit_position(fold(&lineage[depth..])?.translation))
        .or(records[slot].anchor);
    let anchor = anchor.filter(|_| topmost.is_some());

    let reach = match entity.get::<Player>() {
        Some(player) if !is_on_roster(world, player) => Reach::Itself,
        Some(_) => Reach::Everyone,
        None if topmost.is_none() || records.codec.format.view_radius.is_none() => Reach::Everyone,
        None if lineage.iter().any(EntityRef::contains::<AlwaysVisible>) => Reach::Everyone,
        None => Reach::Nearby,
    };
    let gate = |member: &EntityRef| Some((member.get::<SeenBy>()?.clone(), keeper_of(member)));
    let gates: Vec<Gate> = lineage.iter().filter_map(gate).collect();
    let always_near = is_child || entity.contains::<Rewindable>();
    let teleported = entity.get_ref::<Teleported>().is_some_and(|mark| mark.is_changed());

    let keeper = keeper_of(&entity);
    let team = entity.get::<Team>().or_else(|| world.get(entity.get::<Owner>()?.0)).copied();
    if (records[slot].keeper, records[slot].team) != (keeper, team) {
        (records[slot].keeper, records[slot].team) = (keeper, team);
        records.touch(slot, Changes::PRIVATE);
    }
    records.has_hidden |= !gates.is_empty();

    let record = &mut records[slot];
    let is_rebased =
        (record.reach, record.is_child, record.always_near) != (reach, is_child, always_near);
    let is_replaced = is_rebased || record.anchor != anchor || record.gates != gates;
    let old_parent = record.value(Kind::PARENT).and_then(|value| value.references.first());
    let is_reparented = old_parent.map(|(id, _)| *id) != parent_id;
    (record.reach, record.is_child, record.always_near, record.anchor, record.gates) =
        (reach, is_child, always_near, anchor, gates);
    if teleported {
        record.teleports = record.teleports.wrapping_add(1);
        let count = Teleports(record.teleports);
        set_derived(records, slot, Kind::TELEPORTS, Some(count), None);
    }
    if is_replaced {
        records.touch(slot, Changes::PLACE);
    }
    set_transform(records, slot, transform.as_ref(), quarantined);
    if teleported || is_rebased || is_reparented {
        records.watch(slot, true);
    }
    if is_reparented {
        set_derived(records, slot, Kind::PARENT, parent_id.map(Parent), parent_id);
    }

    let ownership = entity.get::<Owner>().and_then(|&Owner(owner)| {
        let body = entity.get::<BodyOf>().is_some_and(|body_of| body_of.0 == owner);
        Some(Ownership { seat: world.get::<Player>(owner)?.seat(), body })
    });
    set_derived(records, slot, Kind::OWNERSHIP, ownership, None);
}
