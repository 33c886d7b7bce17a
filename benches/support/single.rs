//! The command line of a benchmark that runs one workload.

use clap::{Args, Parser};
use serde::Serialize;

#[derive(Parser)]
struct Flags<W: Args> {
    #[command(flatten)]
    workload: W,
    /// Print one line of JSON
    #[arg(long)]
    json: bool,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

pub fn run<W: Args, F: Serialize>(measure: fn(W) -> F) {
    let flags = Flags::<W>::parse();
    let figures = measure(flags.workload);
    let text = if flags.json {
        serde_json::to_string(&figures)
    } else {
        serde_json::to_string_pretty(&figures)
    };
    println!("{}", text.expect("figures are plain data"));
}
