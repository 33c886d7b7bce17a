//! A small 3D shooter. Fighters run and jump, push and claim crates, and shoot at each other and at cover.
//! Movement and weapons are predicted, shots are judged at the tick that their player was looking at, and
//! bots fill the room. Matches are recorded, a victim gets a killcam, and multi-kills are clipped. The queue
//! `ranked` makes matches of three rounds, and agents may play.

mod agents;
mod combat;
mod fighter;
mod footage;
mod matches;
mod rules;
mod shared;
mod sharpshooter;

pub use shared::{Action, Controls, Gun, Rocket, Shot, Weapon};

use crate::{
    kit::{lobby, rounds},
    prelude::*,
};

/// A fighter's eyes, above its centre.
pub const EYE: Vec3 = Vec3::new(0.0, 0.6, 0.0);
/// How far a shot goes.
pub const RANGE: f32 = 60.0;
/// How near a player must be to a crate to paint it.
pub const REACH: f32 = 6.0;

/// Tells a shooter what became of a shot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ShotResult {
    /// As in the [`Shot`].
    pub number: u32,
    /// Whether it struck a fighter.
    pub is_hit: bool,
    /// Whether it brought one down.
    pub is_kill: bool,
}

/// On a player's body, which respawns at zero, and on cover, which breaks.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Health(pub u8);

/// On a player, for the present round.

#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    /// Shots fired.
    pub shots: u32,
    /// Shots that struck a player.
    pub hits: u32,
    /// Players brought to zero health.
    pub kills: u32,
}

impl rounds::Score for Record {
    fn score(&self) -> i64 {
        self.kills.into()
    }
}

/// A box that anyone may push and claim. Its owner may paint it from within [`REACH`].
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Crate {
    /// A hue in degrees, under 360.
    pub hue: u16,
}

/// A room's options.
#[derive(Resource, Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Options {
    /// One of the protocol's maps.
    pub map: String,
    /// Health taken by a rifle shot to the body, 1 to 100. The head takes double.
    pub damage: u8,
    /// Bots make up the room to this many fighters.
    pub fill: u8,
}

impl Default for Options {
    fn default() -> Self {
        Self { map: "yard".into(), damage: 25, fill: 4 }
    }
}

/// The game, with the scripts `fighter` and `sharpshooter`.
pub fn game() -> Game {
    let check = |options: &Options, maps: &Maps| match options.damage {
        _ if maps
            .get(&options.map)
            .is_none_or(|map| map.spawn_points("player").next().is_none()) =>
        {
            Err(format!("there is no map {:?} with a `player` spawn point", options.map))
        }
        1..=100 => Ok(()),
        _ => Err("`damage` must be from 1 to 100".into()),
    };
    let settings = |settings: &mut Settings| {
        settings.tick_rate = 30;
        settings.seats = 16;
        settings.replay = true;
        settings.agents = 4;
        (settings.round, settings.round_break) = (Duration::from_secs(120), Duration::from_secs(5));
        (settings.match_rounds, settings.lobby_wait) = (3, Duration::from_secs(10));
    };
    Game::new("arena", protocol, rules::rules)
        .settings(settings)
        .options(check)
        .queue(
            "ranked",
            Queue { backfill: true, settle_after: Duration::from_secs(5), ..Queue::of(1, 8) },
        )
        .board(matches::BOARD, Board::default())
        .bot("fighter", fighter::Fighter::default())
        .bot("sharpshooter", sharpshooter::Sharpshooter::default())
}

/// What server and clients share.
pub fn protocol(protocol: &mut Protocol) {
    protocol
        .component::<Health>()
        .component::<Record>()
        .writable::<Crate>()
        .component::<Rocket>()
        .component::<Rating>();
    lobby::protocol(protocol);
    rounds::protocol(protocol);
    protocol
        .predict(shared::walk)
        .predict(shared::fire)
        .pulse::<Action>()
        .message_from_room::<ShotResult>();
    let fighter = [
        Part::new("head", Form::Ball(0.22)).at(Vec3::Y * 0.68),
        Part::new("body", Form::Capsule { radius: 0.4, height: 1.4 }).at(Vec3::Y * -0.2),
        Part::new("whole", Form::Box(Vec3::new(0.8, 1.8, 0.8))).in_set("blast"),
    ];
    protocol.hitbox("fighter", fighter).hitbox("crate", [Part::new("crate", Form::Box(Vec3::ONE))]);
    protocol.map("assets/maps/yard.toml", include_str!("../../../assets/maps/yard.toml"));
    protocol.map("assets/maps/yard.routes", include_str!("../../../assets/maps/yard.routes"));
}
