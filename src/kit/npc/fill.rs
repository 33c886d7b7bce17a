//! Bots that keep a room at a set count, and the bodies that pass between them and people.

use super::{OfferBody, players};
use crate::prelude::*;

/// While a room has this resource, bots make up its players to `count` and make way as people join.
#[derive(Resource, Clone, Debug, Serialize, Deserialize)]
pub struct Fill {
    /// The script that they run.
    pub script: String,
    /// People and NPCs together.
    pub count: u32,
    /// Whether a joiner gets a bot's body in place of their own.
    pub takeover: Takeover,
    /// Whether the bot that replaces a leaver gets the leaver's body.
    pub give_back: bool,
}

impl Fill {
    /// With no bodies changing hands.
    pub fn new(script: impl Into<String>, count: u32) -> Self {
        Self { script: script.into(), count, takeover: Takeover::Never, give_back: false }
    }
}

/// Whether a joiner takes over the body of the fittest fill bot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Takeover {
    /// The least fit bot just leaves.
    Never,
    /// In the tick that they join.
    AtOnce,
    /// If their client replies true to [`OfferBody`].
    WithConsent,
}

/// The game's score for a body: a joiner gets the highest. Without it, it is zero.
#[derive(Component, Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fitness(pub f32);

#[derive(Component, Serialize, Deserialize)]
pub(super) struct FillBot;

#[derive(Resource, Default)]
struct Turnover {
    /// Players who are to take over a body.
    takers: Vec<Entity>,
    /// Each keeps one bot from leaving.
    open_offers: usize,
    left_bodies: Vec<Entity>,
}

pub(super) fn plugin(app: &mut App) {
    app.init_resource::<Turnover>()
        .unsaved::<Turnover>()
        .save::<Fill>()
        .save::<FillBot>()
        .checkpoint_only::<Fitness>()
        .add_observer(offer_body)
        .add_observer(take_reply)
        .add_observer(keep_body)
        .add_systems(Tick, fill.in_set(Stage::Writes));
}

fn fitness(body: Option<&Body>, scores: impl FnOnce(Entity) -> Option<Fitness>) -> f32 {
    body.map_or(f32::NEG_INFINITY, |body| scores(body.entity()).map_or(0.0, |Fitness(score)| score))
}

fn offer_body(
    joined: On<Joined>,
    fill: Option<Res<Fill>>,
    (players, bots, scores): (
        Query<&Player>,
        Query<(&Player, &Body), With<FillBot>>,
        Query<&Fitness>,
    ),
    mut turnover: ResMut<Turnover>,
    mut commands: Commands,
) {
    let score = |body| fitness(Some(body), |body| scores.get(body).ok().copied());
    let fittest = bots.iter().max_by(|a, b| score(a.1).total_cmp(&score(b.1)));
    match fill
        .map(|fill| fill.takeover)
        .zip(fittest)
        .filter(|_| players.get(joined.player).is_ok_and(|player| !player.is_ai()))
    {
        Some((Takeover::AtOnce, _)) => turnover.takers.push(joined.player),
        Some((Takeover::WithConsent, (bot, _))) => {
            turnover.open_offers += 1;
            commands.call(joined.player, OfferBody { name: bot.name().into() });
        }
        Some((Takeover::Never, _)) | None => {}
    }
}

fn take_reply(replied: On<Replied<OfferBody>>, mut turnover: ResMut<Turnover>) {
    turnover.open_offers = turnover.open_offers.saturating_sub(1);
    turnover.takers.extend((replied.result == Ok(true)).then_some(replied.player));
}

fn keep_body(
    left: On<Left>,
    fill: Option<Res<Fill>>,
    players: Query<(&Player, &Body)>,
    mut turnover: ResMut<Turnover>,
    mut commands: Commands,
) {
    if let Ok((player, body)) = players.get(left.player)
        && !player.is_ai()
        && fill.is_some_and(|fill| fill.give_back)
    {
        commands.entity(body.entity()).try_remove::<BodyOf>();
        turnover.left_bodies.push(body.entity());
    }
}

fn swap_body(world: &mut World, player: Entity, body: Entity) {
    if let Some(own) = world.get::<Body>(player).map(Body::entity) {
        world.despawn(own);
    }
    world.get_entity_mut(body).into_iter().for_each(|mut body| _ = body.insert(BodyOf(player)));
}

fn fill(
    world: &mut World,
    players: &mut QueryState<(Entity, Option<&Body>, Has<FillBot>), With<Player>>,
) {
    let mut turnover = world.resource_mut::<Turnover>();
    let (takers, mut left_bodies, open_offers) = (
        std::mem::take(&mut turnover.takers),
        std::mem::take(&mut turnover.left_bodies),
        turnover.open_offers,
    );
    let (mut bots, mut others) = (Vec::new(), 0);
    for (player, body, is_fill) in players.iter(world) {
        others += usize::from(!is_fill);
        bots.extend(is_fill.then(|| {
            (fitness(body, |body| world.get(body).copied()), player, body.map(Body::entity))
        }));
    }
    bots.sort_by(|a, b| a.0.total_cmp(&b.0));
    let seats = world.resource::<RoomInfo>().settings().seats;
    let wanted = world
        .get_resource::<Fill>()
        .map_or(0, |fill| (fill.count.min(seats) as usize + open_offers).saturating_sub(others));
    let dismiss = |world: &mut World, bot| {
        world.commands().kick(bot, "a person took the seat");
        world.flush();
    };
    for taker in takers {
        if world.get::<Player>(taker).is_some()
            && let Some((_, bot, Some(body))) = bots.pop_if(|(.., body)| body.is_some())
        {
            swap_body(world, taker, body);
            dismiss(world, bot);
        }
    }
    bots.iter()
        .take(bots.len().saturating_sub(wanted))
        .for_each(|(_, bot, _)| dismiss(world, *bot));
    for _ in bots.len()..wanted.saturating_sub(open_offers) {
        let script = world.resource::<Fill>().script.clone();
        let Ok(bot) = players::spawn(world, &script, None) else { break };
        world.entity_mut(bot).insert(FillBot);
        left_bodies.pop().into_iter().for_each(|body| swap_body(world, bot, body));
    }
    left_bodies.into_iter().for_each(|body| _ = world.try_despawn(body));
}
