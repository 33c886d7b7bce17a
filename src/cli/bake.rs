//! The `bake` command.

use std::{
    fs,
    io::{self, Write},
};

use super::{Misuse, Outcome, args::Bake};
use crate::{
    protocol::{Space, map::Walker, registry::Registry, toml_file::in_range},
    sim::bake::bake,
};

pub(super) fn run(args: &Bake) -> Outcome {
    let &Bake { radius, height, step_height, max_slope, spacing, .. } = args;
    in_range("radius", radius, 0.01..=1e3)
        .and(in_range("height", height, 0.02..=1e3))
        .and(in_range("step_height", step_height, 0.0..=height / 2.0))
        .and(in_range("max_slope", max_slope, 0.0..=80.0))
        .and(in_range("spacing", spacing, 0.05..=radius * 100.0))
        .map_err(|fault| Misuse(fault.as_flag()))?;
    if args.map.is_dir() {
        return Err(Misuse(format!("{} is a folder; name one map file", args.map.display())).into());
    }
    let registry = Registry::build(|protocol| _ = protocol.maps_from(&args.map))?;
    let map = registry.maps.0.values().next().ok_or("that is not a map")?;
    let space = if args.flat { Space::TwoD } else { Space::ThreeD };
    let graph = bake(map, space, Walker { radius, height, step_height, max_slope, spacing })
        .map_err(|problem| format!("{}: {problem}", args.map.display()))?;
    let path = args.map.with_extension("routes");
    fs::write(&path, serde_json::to_string(&graph)? + "\n")
        .map_err(|error| format!("{}: {error}", path.display()))?;
    Ok(writeln!(
        io::stdout(),
        "{}: {} points, {} edges",
        path.display(),
        graph.points.len(),
        graph.edges.len()
    )?)
}
