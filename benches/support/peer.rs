//! Runs another server's benchmark.

use std::process::{Command, Stdio};

use serde_json::Value;

pub fn peer(arguments: &str, variables: &[(&str, &str)]) -> Value {
    let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/benches/peers/run"));
    command.args(arguments.split(' ')).envs(variables.iter().copied()).stderr(Stdio::inherit());
    let output = command.output().expect("the peers' script starts");
    let text = String::from_utf8_lossy(&output.stdout);
    text.lines()
        .find_map(|line| line.parse().ok().filter(Value::is_object))
        .expect("the peer prints JSON")
}

pub fn figure(peer: &Value, key: &str) -> f64 {
    peer[key].as_f64().expect("the peer reports it")
}
