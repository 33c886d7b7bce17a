//! A small 3D shooter. Capsules run, push and claim crates, and shoot a ray that is judged at the
//! tick its player was looking at. Each kill saves a clip.

mod fighter;
mod rules;

use crate::prelude::*;

/// A fighter's eyes, above its centre.
pub const EYE: Vec3 = Vec3::new(0.0, 0.6, 0.0);
/// How far a shot goes.
pub const RANGE: f32 = 60.0;
/// How near a player must be to a crate to paint it.
pub const REACH: f32 = 6.0;

/// What a player holds down and where they look.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Controls {
    /// Along x and z, each -127 to 127.
    pub walk: [i8; 2],
    /// The point that the player looks and shoots at.
    pub aim: Option<Vec3>,
    /// Whether to shoot as soon as the weapon allows.
    pub fire: bool,
}

/// On a player's body. At zero it respawns.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Health(pub u8);

/// On a player.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    /// Shots fired.
    pub shots: u32,
    /// Shots that struck a player.
    pub hits: u32,
    /// Players brought to zero health.
    pub kills: u32,
}

/// A box that anyone may push and claim. Its owner may paint it from within [`REACH`].
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Crate {
    /// A hue in degrees, under 360.
    pub hue: u16,
}

/// A room's options.
#[derive(Resource, Clone, Debug, Serialize, Deserialize)]
pub struct Options {
    /// One of the protocol's maps.
    pub map: String,
    /// Health taken by a hit, 1 to 100.
    pub damage: u8,
}

impl Default for Options {
    fn default() -> Self {
        Self { map: "yard".into(), damage: 25 }
    }
}

/// The game, with the script `fighter`.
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
    };
    Game::new("arena", protocol, rules::rules)
        .settings(settings)
        .options(check)
        .bot("fighter", fighter::Fighter::default())
}

/// What server and clients share.
pub fn protocol(protocol: &mut Protocol) {
    protocol.component::<Health>().component::<Record>().writable::<Crate>().input::<Controls>();
    protocol.map("assets/maps/yard.toml", include_str!("../../../assets/maps/yard.toml"));
}
