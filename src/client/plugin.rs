//! Runs a [`Connection`] inside a Bevy app.

use std::time::{Duration, Instant};

use bevy_app::{App, Plugin, PostUpdate, PreUpdate};
use bevy_ecs::prelude::*;

use super::{ClientEvent, Connection, Mirror, Playback};
use crate::protocol::NetIds;

/// While the app has a [`Connection`] resource, mirrors its view into the world in `PreUpdate`,
/// writes each [`ClientEvent`] as a message, and sends in `PostUpdate`. While it has a [`Playback`] resource, it plays and
/// mirrors that instead, and any connection stays alive behind it.
///
/// ```no_run
/// # use heronry::prelude::*;
/// # fn protocol(_: &mut Protocol) {}
/// # #[derive(Serialize)] struct Stick(i8);
/// fn steer(mut connection: ResMut<Connection>) -> Result {
///     Ok(connection.set_input(&Stick(127))?)
/// }
///
/// App::new()
///     .add_plugins(ClientPlugin)
///     .insert_resource(Connection::new("http://127.0.0.1:7700", Join::new("tag", protocol)?))
///     .add_systems(Update, steer)
///     .run();
/// # Ok::<(), heronry::protocol::WiringError>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct ClientPlugin;

impl Plugin for ClientPlugin {
    fn build(&self, app: &mut App) {
        app.init_resource::<NetIds>()
            .add_message::<ClientEvent>()
            .add_systems(PreUpdate, receive)
            .add_systems(PostUpdate, send);
    }
}

/// `played` is when the playback was last moved on, if there was one.
fn receive(world: &mut World, mut mirror: Local<Mirror>, mut played: Local<Option<Instant>>) {
    let is_playing = world.try_resource_scope(|world, mut playback: Mut<Playback>| {
        playback
            .advance(played.replace(Instant::now()).map_or(Duration::ZERO, |then| then.elapsed()));
        playback.sync(&mut mirror, world);
        world.write_message_batch(std::iter::from_fn(|| playback.poll_event()));
    });
    world.try_resource_scope(|world, mut connection: Mut<Connection>| {
        connection.update();
        match is_playing {
            Some(()) => (connection.is_mirrored, connection.changes) = (false, Vec::new()),
            None => mirror.sync(&mut connection, world),
        }
        world.write_message_batch(std::iter::from_fn(|| connection.poll_event()));
    });
    played.take_if(|_| is_playing.is_none());
}

fn send(connection: Option<ResMut<Connection>>) {
    if let Some(mut connection) = connection {
        connection.send(|_| {});
    }
}
