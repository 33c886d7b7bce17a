//! The `schema` command.

use std::io::{self, Write};

use super::{Config, Misuse, Outcome, args::Schema};
use crate::{
    Game,
    bots::Group,
    protocol::{description, typescript},
};

pub(super) fn run(games: &mut Vec<Game>, args: Schema) -> Outcome {
    Config::load(args.config.as_deref(), games)?;
    let game = Group { game: args.game, ..Group::default() }
        .game(games)
        .map_err(|fault| Misuse(fault.to_string()))?;
    let registry = game.join()?.registry;
    let text = match args.typescript {
        true => typescript::write(&game.name, &registry),
        false => format!("{:#}\n", description::describe(&game.name, &registry)),
    };
    Ok(io::stdout().write_all(text.as_bytes())?)
}
