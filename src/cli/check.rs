//! The `check` command.

use std::{
    io::{self, Write},
    time::Duration,
};

use super::{Config, Misuse, Outcome, args::Check};
use crate::{Game, testing};

pub(super) fn run(games: &mut Vec<Game>, args: &Check) -> Outcome {
    Config::load(args.config.as_deref(), games)?;
    let chosen: Vec<_> = games
        .iter()
        .filter(|game| args.game.as_ref().is_none_or(|name| *name == game.name))
        .collect();
    if chosen.is_empty() {
        let names: Vec<_> = games.iter().map(|game| &*game.name).collect();
        return Err(Misuse(format!(
            "there is no such game; this program has: {}",
            names.join(", ")
        ))
        .into());
    }
    if let Some(path) = &args.saves {
        return super::backup::check(&chosen, args.game.is_none(), path);
    }
    let (mut out, mut faults) = (io::stdout(), 0);
    let seeds = args.seed.map_or(1..=args.runs, |seed| seed..=seed);
    for game in chosen {
        let mut is_sound = true;
        for seed in seeds.clone() {
            let findings = testing::check(game, seed, Duration::from_secs_f64(args.seconds))?;
            findings.iter().try_for_each(|finding| writeln!(out, "{}: {finding}", game.name))?;
            if !findings.is_empty() {
                writeln!(
                    out,
                    "{0}: repeat it with `check {0} --seed {seed} --seconds {1}`",
                    game.name, args.seconds
                )?;
                (is_sound, faults) = (false, faults + findings.len());
                break;
            }
        }
        if is_sound {
            writeln!(
                out,
                "{}: no faults in {} × {} s",
                game.name,
                seeds.clone().count(),
                args.seconds
            )?;
        }
    }
    if faults == 0 { Ok(()) } else { Err(format!("faults found: {faults}").into()) }
}
