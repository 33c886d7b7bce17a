//! The homestead's systems. None of them mentions the store.

use super::{Coin, Give, HALF_SIDE, Mint, PickUp, Purse, REACH, Walk};
use crate::prelude::*;

const SPEED: f32 = 6.0;
/// The field is kept at so many coins, and as many again for each four players.
const COINS: usize = 16;

pub(super) fn rules(app: &mut App) {
    app.init_resource::<Mint>()
        .character::<Purse>()
        .add_observer(spawn_settler)
        .answer(pick_up)
        .answer(give)
        .add_systems(Tick, (walk, mint));
}

fn anywhere(rng: &mut RoomRng) -> Transform {
    Transform::from_xyz(
        rng.random_range(-HALF_SIDE..HALF_SIDE),
        rng.random_range(-HALF_SIDE..HALF_SIDE),
        0.0,
    )
}

fn spawn_settler(joined: On<Joined>, mut rng: ResMut<RoomRng>, mut commands: Commands) {
    commands.spawn((BodyOf(joined.player), anywhere(&mut rng)));
}

fn walk(mut bodies: Query<(&Input<Walk>, &mut Transform)>, time: Res<Time>) {
    for (walk, mut transform) in bodies.iter_mut().filter(|(walk, _)| walk.0 != [0, 0]) {
        let step = (Vec2::from(walk.0.map(f32::from)) / 127.0).clamp_length_max(1.0)
            * SPEED
            * time.delta_secs();
        transform.translation = (transform.translation + step.extend(0.0))
            .clamp(Vec3::splat(-HALF_SIDE), Vec3::splat(HALF_SIDE));
    }
}

fn mint(
    coins: Query<(), With<Coin>>,
    players: Query<(), With<Player>>,
    (mut mint, mut rng): (ResMut<Mint>, ResMut<RoomRng>),
    mut commands: Commands,
) {
    for _ in coins.count()..COINS * (1 + players.count() / 4) {
        mint.made += 1;
        commands.spawn((Coin(mint.made), anywhere(&mut rng)));
    }
}

fn pick_up(
    In(call): In<Called<PickUp>>,
    mut players: Query<(&Body, &mut Purse)>,
    (ids, coins, places): (Res<NetIds>, Query<&Coin>, Query<&Transform>),
    mut commands: Commands,
) -> Result<Coin, Refusal> {
    let entity = ids.entity(call.value.0).ok_or(Refusal::Gone)?;
    let (coin, (body, mut purse)) =
        coins.get(entity).ok().zip(players.get_mut(call.player).ok()).ok_or(Refusal::Gone)?;
    if !places
        .get_many([body.entity(), entity])
        .is_ok_and(|[body, coin]| body.translation.distance(coin.translation) <= REACH)
    {
        return Err("the coin is out of reach".into());
    }
    (purse.coins, purse.picked) = (purse.coins + 1, purse.picked + 1);
    commands.entity(entity).despawn();
    Ok(*coin)
}

fn give(
    In(call): In<Called<Give>>,
    mut players: Query<(Entity, &Player, &mut Purse)>,
    mut counters: ResMut<Counters>,
) -> Result<(), Refusal> {
    let Give { seat, coins } = call.value;
    let (other, ..) =
        players.iter().find(|(_, player, _)| player.seat() == seat).ok_or(Refusal::Gone)?;
    let [(.., mut from), (.., mut to)] =
        players.get_many_mut([call.player, other]).map_err(|_| "nobody can give to themselves")?;
    from.coins = from.coins.checked_sub(coins).ok_or("the purse holds fewer")?;
    from.given += coins;
    (to.coins, to.received) = (to.coins + coins, to.received + coins);
    counters.add("trades", 1);
    Ok(())
}
