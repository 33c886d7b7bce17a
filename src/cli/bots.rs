//! The `bots` command.

use std::{
    error::Error,
    io::{self, Write},
    time::{Duration, Instant},
};

use indicatif::ProgressBar;

use super::{Config, Misuse, Outcome, args::Bots, server};
use crate::{
    Game,
    bots::{Report, Scenario, Swarm},
    protocol::toml_file::TomlFile,
};

const STATUS_EVERY: Duration = Duration::from_millis(200);

pub(super) fn run(games: &mut Vec<Game>, args: Bots) -> Outcome {
    Config::load(args.config.as_deref(), games)?;
    let file = args.scenario.as_deref().map(TomlFile::read).transpose()?;
    let mut scenario = file
        .as_ref()
        .map_or(Ok(Scenario { group: vec![args.group], ..Scenario::default() }), TomlFile::parse)?;
    (scenario.seconds, scenario.seed) =
        (args.seconds.or(scenario.seconds), args.seed.or(scenario.seed));
    scenario.check(games).map_err(|fault| -> Box<dyn Error> {
        match &file {
            Some(file) => file.locate(fault).into(),
            None => Misuse(fault.as_flag()).into(),
        }
    })?;

    let swarm = Swarm::new(&args.server, server::admin_token(), &scenario, games)?;
    let report = play(swarm, scenario.seconds, args.json, String::new)?;
    let text = if args.json { serde_json::to_string(&report)? } else { report.to_string() };
    writeln!(io::stdout(), "{text}")?;
    let failures = scenario.failures(&report);
    if failures.is_empty() { Ok(()) } else { Err(failures.join("; ").into()) }
}

/// Runs a swarm under a status line until its time is up or Ctrl-C. It fails if no bot joined.
pub(super) fn play(
    swarm: Swarm,
    seconds: Option<f64>,
    is_json: bool,
    more_status: impl Fn() -> String,
) -> Result<Report, Box<dyn Error>> {
    let (stop, line, mut shown) =
        (server::stop_signal()?, ProgressBar::new_spinner(), Instant::now());
    line.set_style(indicatif::ProgressStyle::with_template("{spinner} {wide_msg}")?);
    let (report, first_refusal) = swarm.run(|progress| {
        let elapsed = progress.measured.map(|time| time.as_secs_f64());
        if shown.elapsed() >= STATUS_EVERY {
            shown = Instant::now();
            let time = elapsed.map_or("joining".into(), |elapsed| format!("{elapsed:.0} s"));
            line.set_message(format!(
                "{time}, {}/{} bots{}",
                progress.playing,
                progress.total,
                more_status()
            ));
            line.tick();
        }
        stop.try_recv().is_err()
            && elapsed.zip(seconds).is_none_or(|(elapsed, seconds)| elapsed < seconds)
    })?;
    line.finish_and_clear();
    match first_refusal {
        _ if report.joined == 0 => {
            if is_json {
                writeln!(io::stdout(), "{}", serde_json::to_string(&report)?)?;
            }
            Err(first_refusal
                .map_or("no bot joined".into(), |why| format!("no bot joined: {why}").into()))
        }
        Some(why) => {
            tracing::warn!("{} bots were refused; the first heard: {why}", report.refused);
            Ok(report)
        }
        None => Ok(report),
    }
}
