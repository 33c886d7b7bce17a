//! What an outside program sees of the arena, and how its goals are played out.

use super::{Action, Controls, Gun, Health, RANGE, Record, Weapon};
use crate::prelude::*;

#[derive(Component, Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum Order {
    /// In a straight line.
    Walk {
        x: f32,
        z: f32,
    },
    /// Stand, and fire the rifle.
    Attack {
        seat: SeatId,
    },
    Stop,
}

#[derive(Serialize)]
struct Fighter {
    seat: SeatId,
    name: String,
    is_ai: bool,
    position: Vec3,
    health: u8,
    kills: u32,
}

pub(super) fn plugin(app: &mut App) {
    app.save::<Order>()
        .agents(view, take_order, &[])
        .add_systems(Tick, carry_out.in_set(Stage::Resolve));
}

fn view(
    _: In<Entity>,
    players: Query<(&Player, &Record, &Body)>,
    bodies: Query<(&Transform, &Health)>,
) -> Vec<Fighter> {
    let describe = |(player, record, body): (&Player, &Record, &Body)| {
        let (transform, Health(health)) = bodies.get(body.entity()).ok()?;
        Some(Fighter {
            seat: player.seat(),
            name: player.name().into(),
            is_ai: player.is_ai(),
            position: transform.translation,
            health: *health,
            kills: record.kills,
        })
    };
    players.iter().filter_map(describe).collect()
}

fn take_order(
    In(Goal { player, value }): In<Goal<Order>>,
    players: Query<(Entity, &Player)>,
    mut commands: Commands,
) -> Result<(), Refusal> {
    match value {
        Order::Walk { x, z } if x.hypot(z) > RANGE => return Err("that is off the map".into()),
        Order::Attack { seat }
            if players.iter().all(|(other, target)| other == player || target.seat() != seat) =>
        {
            return Err(Refusal::Gone);
        }
        order => commands.entity(player).insert(order),
    };
    Ok(())
}

fn carry_out(
    agents: Query<(Entity, &Order, &Body)>,
    players: Query<(&Player, &Body)>,
    bodies: Query<(&Transform, &Weapon)>,
    mut commands: Commands,
) {
    for (agent, order, body) in &agents {
        let Ok((own, weapon)) = bodies.get(body.entity()) else { continue };
        let mut controls = Controls::default();
        match *order {
            Order::Walk { x, z } => {
                let way = (Vec2::new(x, z) - own.translation.xz()).clamp_length_max(1.0);
                controls.walk = (way * 127.0).to_array().map(|axis| axis as i8);
            }
            Order::Attack { seat } => {
                let target = players.iter().find(|(player, _)| player.seat() == seat);
                controls.aim = target
                    .and_then(|(_, body)| Some(bodies.get(body.entity()).ok()?.0.translation));
            }
            Order::Stop => {}
        }
        commands.steer(agent, controls);
        controls
            .aim
            .filter(|_| weapon.reloading == 0.0)
            .into_iter()
            .for_each(|aim| commands.press(agent, Action::Fire(Gun::Rifle, aim)));
    }
}
