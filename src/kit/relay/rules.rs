//! What a relay's rooms and bots do.

use std::sync::Arc;

use serde::de::IgnoredAny;

use super::{Record, Relay, config::Maker};
use crate::prelude::*;

#[derive(Resource)]
struct Declared(Arc<Relay>);

pub(super) fn rules(app: &mut App, relay: Arc<Relay>) {
    let settings = app.world().resource::<RoomInfo>().settings().clone();
    app.insert_resource(Declared(relay.clone()))
        .add_plugins(relay.chat.clone())
        .add_observer(equip_record)
        .add_observer(spawn_players_records)
        .add_systems(Startup, spawn_rooms_records)
        .validate(check_record)
        .quota(move |record: &Record| {
            let collection = relay.collections.get(&record.collection);
            let (records, each) = collection
                .map_or((None, None), |collection| (collection.records, collection.records_each));
            let settings = Settings {
                client_entities: records.unwrap_or(settings.client_entities),
                client_entities_each: each.or(settings.client_entities_each),
                ..Settings::default()
            };
            settings.quota(&record.collection)
        });
}

/// A private record is hidden before it has an id, so that its id leaves no gap.
fn spawn(commands: &mut Commands, relay: &Relay, name: &str, json: String, owner: Option<Entity>) {
    let mut entity = commands.spawn(Record { collection: name.into(), json });
    owner.map(|owner| entity.insert(Owner(owner)));
    entity.insert_if(SeenBy::Owner, || relay.collections[name].private).insert(Replicated);
}

fn spawn_rooms_records(declared: Res<Declared>, mut commands: Commands) {
    for (name, collection) in
        declared.0.collections.iter().filter(|(_, collection)| collection.made_by != Maker::Join)
    {
        collection
            .start
            .iter()
            .for_each(|value| spawn(&mut commands, &declared.0, name, value.to_string(), None));
    }
}

fn spawn_players_records(joined: On<Joined>, declared: Res<Declared>, mut commands: Commands) {
    for (name, collection) in
        declared.0.collections.iter().filter(|(_, collection)| collection.made_by == Maker::Join)
    {
        let json = collection.start.first().unwrap_or_default().to_string();
        spawn(&mut commands, &declared.0, name, json, Some(joined.player));
    }
}

fn equip_record(
    added: On<Add, Record>,
    records: Query<&Record>,
    declared: Res<Declared>,
    mut commands: Commands,
) {
    let Some(collection) = records
        .get(added.entity)
        .ok()
        .and_then(|record| declared.0.collections.get(&record.collection))
    else {
        return;
    };
    let mut entity = commands.entity(added.entity);
    entity
        .insert((collection.transfer(), Claimable, collection.hold()))
        .insert_if(Undeletable, || collection.made_by != Maker::Clients)
        .insert_if(SeenBy::Owner, || collection.private);
}

fn check_record(
    In(write): In<Write<Record>>,
    records: Query<&Record>,
    declared: Res<Declared>,
) -> Verdict<Record> {
    let Record { collection: name, json } = &write.value;
    let Some(collection) = declared.0.collections.get(name) else {
        let known: Vec<_> = declared.0.collections.keys().map(String::as_str).collect();
        return Verdict::Refuse(
            format!("there is no such collection; the relay has: {}", known.join(", ")).into(),
        );
    };
    Verdict::Refuse(match serde_json::from_str::<IgnoredAny>(json) {
        _ if json.len() > collection.max_bytes() => Refusal::TooLarge(format!(
            "the record, at {} bytes against {},",
            json.len(),
            collection.max_bytes()
        )),
        _ if write.is_new && collection.made_by != Maker::Clients => {
            format!("clients do not make the records of `{name}`").into()
        }
        _ if records.get(write.entity).is_ok_and(|old| old.collection != *name) => {
            "a record stays in its collection".into()
        }
        Err(error) => format!("the record is not JSON: {error}").into(),
        Ok(_) => return Verdict::Accept,
    })
}

/// About twice a second, the bot makes, claims, rewrites or removes a record.
pub(super) fn scribble(relay: &Relay) -> impl Script + Clone + Sync + use<> {
    let open: Vec<_> = relay
        .collections
        .iter()
        .filter(|(_, collection)| collection.made_by == Maker::Clients)
        .map(|(name, _)| name.clone())
        .collect();
    move |bot: &mut Bot| {
        bot.offer_to_host(Offer::Foreground);
        for event in bot.events() {
            if let ClientEvent::Asked(ask) = event {
                bot.consent(*ask, true);
            }
        }
        let rate = bot.tick_rate();
        if !bot.rng().random_ratio(2.min(rate), rate) {
            return;
        }
        let picked = bot.pick(|seen| seen.has::<Record>()).and_then(|id| bot.entity(id));
        let picked = picked
            .and_then(|seen| Some((seen.id(), seen.is_mine(), seen.get::<Record>()?.collection)));
        let json = bot.rng().random::<u16>().to_string();
        let done = match (bot.rng().random_range(0..4), picked, open.choose(bot.rng())) {
            (0, _, Some(name)) | (_, None, Some(name)) => {
                bot.spawn(&Record { collection: name.clone(), json }).map(|_| "spawns")
            }
            (1, Some((id, true, collection)), _) if open.contains(&collection) => {
                bot.despawn(id).map(|()| "despawns")
            }
            (_, Some((id, true, collection)), _) => {
                bot.write(id, &Record { collection, json }).map(|()| "writes")
            }
            (_, Some((id, false, _)), _) => {
                bot.claim(id);
                Ok("claims")
            }
            (_, None, None) => return,
        };
        bot.count(done.unwrap_or("unsent"), 1);
    }
}
