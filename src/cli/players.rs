//! The `players` command.

use std::io::{self, Write};

use super::{
    Outcome,
    args::{Players, PlayersAction},
};
use crate::{http::PlayerOrder, protocol::PlayerId};

pub(super) fn run(Players { admin, action }: Players) -> Outcome {
    let about = |player: Option<String>, game| PlayerOrder {
        player: player.map(PlayerId),
        game,
        ..PlayerOrder::default()
    };
    let (route, order) = match action {
        PlayersAction::Export { player } => ("export", about(Some(player), None)),
        PlayersAction::Erase { player } => ("erase", about(Some(player), None)),
        PlayersAction::Ban { game, player, time, room, reason } => (
            "ban",
            PlayerOrder { room, reason, time: Some(time), ..about(Some(player), Some(game)) },
        ),
        PlayersAction::Unban { game, player, room } => {
            ("unban", PlayerOrder { room, ..about(Some(player), Some(game)) })
        }
        PlayersAction::Pass { game, name, time, player } => {
            ("pass", PlayerOrder { name: Some(name), time, ..about(player, Some(game)) })
        }
    };
    match admin.call(&format!("players/{route}"), Some(&order))? {
        serde_json::Value::Null => Ok(()),
        answer => Ok(writeln!(io::stdout(), "{answer:#}")?),
    }
}
